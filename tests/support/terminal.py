"""Runs the REPL in a pseudo-terminal, and emulates the terminal to read its screen."""

import os
import sys
import time

import pexpect
import pyte
import pytest

UP, DOWN, ESC, BACKSPACE = "\x1b[A", "\x1b[B", "\x1b", "\x7f"
CTRL_A, CTRL_C, CTRL_D, CTRL_U = "\x01", "\x03", "\x04", "\x15"

_TIMEOUT_SECONDS = 120
_ENABLE_BRACKETED_PASTE = b"\x1b[?2004h"  # Sent whenever the prompt or a question starts to read keys.
_MIN_CAPTURED_ROWS = 25


def wrap_as_paste(text):
    return f"\x1b[200~{text}\x1b[201~"


class Terminal:
    """A terminal that runs `ladle ARGUMENTS`. It never answers a cursor position request."""

    def __init__(self, *arguments, columns=100, rows=300, term="xterm"):
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR")}
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "ladle", *arguments],
            env=environment | {"TERM": term, "LADLE_DEBUG": "1", "PYTHONUTF8": "1"},
            dimensions=(rows, columns),
        )
        self.process.delaybeforesend = None
        self.screen = pyte.Screen(columns, rows)
        self.raw_output = b""
        self._stream = pyte.ByteStream(self.screen)
        self._is_dumb = term == "dumb"
        self._first_row = 0
        self._wait_for_prompt(0)

    @property
    def text(self):
        """The screen's text, starting at the last sentence that was entered."""
        lines = (self.screen.buffer[row] for row in range(self._first_row, self.screen.lines))
        return "\n".join(
            "".join(line[column].data for column in range(max(line, default=-1) + 1)).rstrip() for line in lines
        ).rstrip()

    @property
    def cursor_line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def send_keys(self, keys):
        self.process.send(keys)

    def submit_keys(self, keys="\r"):
        """Send `keys`, which must end the current question, and return `text` once the next one appears."""
        self._read_available_output()
        output_offset = len(self.raw_output)
        self.send_keys(keys)
        self._wait_for_prompt(output_offset)
        return self.text

    def enter_sentence(self, sentence):
        self._first_row = max(0, min(self.screen.cursor.y, self.screen.lines - _MIN_CAPTURED_ROWS))
        return self.submit_keys(sentence + "\r")

    def wait_for_text(self, expected):
        self.wait_until(lambda: expected in self.text)

    def wait_for_cursor_line(self, expected):
        self.wait_until(lambda: self.cursor_line == expected)

    def wait_until(self, condition):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"Timed out after {_TIMEOUT_SECONDS} s. The screen:\n{self.text}"
            try:
                self._read_output(timeout=1)
            except pexpect.EOF:
                pytest.fail(f"The REPL exited. The screen:\n{self.text}")

    def exit(self, keys="Quit\r"):
        """Send `keys`, wait for the process to end, and return its exit status."""
        self.send_keys(keys)
        self.process.expect(pexpect.EOF, timeout=_TIMEOUT_SECONDS)
        return self.process.wait()

    def close(self):
        self.process.close(force=True)

    def _wait_for_prompt(self, output_offset):
        def has_new_prompt():
            new_output = self.raw_output[output_offset:]
            if self._is_dumb:
                return b"\n" in new_output and new_output.endswith((b"> ", b"... "))
            rendered = new_output.partition(_ENABLE_BRACKETED_PASTE)[2]
            return b"Tab suggests" in rendered or b"cancel" in rendered

        self.wait_until(has_new_prompt)
        self._read_available_output()

    def _read_available_output(self):
        while self._read_output(timeout=0):
            pass

    def _read_output(self, timeout):
        try:
            data = self.process.read_nonblocking(2**16, timeout)
        except pexpect.TIMEOUT:
            return False
        self.raw_output += data
        self._stream.feed(data)
        return True
