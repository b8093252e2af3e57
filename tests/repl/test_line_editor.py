"""The input widget, driven through a pipe."""

from prompt_toolkit.application import Application
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.layout import Layout
from prompt_toolkit.output import DummyOutput

from ladle.repl.line_editor import LineEditor


def test_keys_that_arrive_together_are_completed_once():
    prefixes = []

    def record_prefix(prefix):
        prefixes.append(prefix)
        keyboard.send_text("\r")
        return []

    with create_pipe_input() as keyboard:
        editor = LineEditor("> ", record_prefix, str, lambda event: event.app.exit())
        keyboard.send_text("Keep the rows")
        Application(
            Layout(editor.container), key_bindings=editor.key_bindings, input=keyboard, output=DummyOutput()
        ).run()
    assert prefixes == ["Keep the rows"]
