import io
import sys

from facebench.cli import console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_bar_keeps_moving_and_leaves_redirected_output_alone(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "SECONDS_BEFORE_A_BAR", -1)
    monkeypatch.setattr(console, "err", console.Stream(is_error=True))
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(sys, "stdout", file := io.StringIO())
    with console.progress_bar() as progress:
        progress("Reading", 1, 4)
        console.say("a result")
        progress("Reading", 3, 4)
    assert file.getvalue() == "a result\n"
    assert "75%" in terminal.getvalue()
