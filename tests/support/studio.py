"""Starts `ladle studio`, and drives its page in a browser."""

import os
import signal
import subprocess
import sys
import tempfile
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 60
CHROMIUM_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

_READ_COLUMN_SCRIPT = """([index, expected]) => {
    const getRowIndex = (cell) => Number(cell.closest("[row-index]").getAttribute("row-index"));
    const cells = [...document.querySelectorAll(`.ag-cell[col-id="column-${index}"]`)];
    const texts = cells.sort((a, b) => getRowIndex(a) - getRowIndex(b)).map((cell) => cell.textContent);
    return JSON.stringify(texts) === JSON.stringify(expected);
}"""


class StudioServer:
    def __init__(self, *arguments, browser_command=None):
        """With `browser_command`, the server runs that as its browser."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
        environment |= {"LADLE_DEBUG": "1", "BROWSER": browser_command or ""}
        command = [sys.executable, "-m", "ladle", "studio", *arguments, *([] if browser_command else ["--no-browser"])]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._log, text=True, env=environment)
        self.url = self._process.stdout.readline().strip()
        assert self.url, self.stop()
        self.process_id = self._process.pid
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def stop(self, signal_number=signal.SIGINT):
        """Send `signal_number`, which defaults to that of Ctrl-C, and return standard error."""
        self._process.send_signal(signal_number)
        try:
            self._process.wait(TIMEOUT_SECONDS)
        finally:
            self._process.kill()
            self._process.stdout.close()
        self._log.seek(0)
        return self._log.read()


class StudioTab:
    def __init__(self, page, url):
        self.page = page
        self.editor = page.get_by_role("textbox", name="Recipe")
        self.dialog = page.get_by_role("dialog")
        page.goto(url)
        page.locator(".welcome, .ag-header-cell, .data-title:not(:empty)").first.wait_for()

    def append_text(self, text):
        self.editor.press("Control+End")
        self.page.keyboard.insert_text(text)

    def choose_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose_column_action(self, column, action):
        self.page.locator(".column-name").get_by_text(column, exact=True).click()
        self.page.get_by_role("menuitem", name=action).click()

    def wait_for_text(self, text, selector="body"):
        self.page.locator(selector).filter(has_text=text).first.wait_for()

    def wait_for_line(self, text):
        self.wait_for_text(text, ".cm-line")

    def wait_for_column(self, index, expected_cells):
        """Wait until the grid's column `index` displays exactly `expected_cells`."""
        self.page.wait_for_function(_READ_COLUMN_SCRIPT, arg=[index, expected_cells])

    def run_recipe(self, expected_run_number=1):
        self.choose_button("Run")
        self.wait_for_text(f"Run {expected_run_number} is recorded", ".run-report")
