"""A stateful model test: after any sequence of commands, every version reads back as a list-based model predicts."""

import os
import tempfile
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import ladle
from support.cli import LadleCli
from support.files import write_numbers

NAMES = st.sampled_from("AB")
VALUES = st.lists(st.integers(0, 5), min_size=1, max_size=4)
SHAPING = {
    "Sort by n": sorted,
    "Drop duplicates": lambda rows: list(dict.fromkeys(rows)),
    "Keep the first 2 rows": lambda rows: rows[:2],
    "Keep the rows where n > 1": lambda rows: [n for n in rows if n > 1],
    "Create n as n + 1": lambda rows: [n + 1 for n in rows],
}
STEPS = st.one_of(
    st.tuples(st.just("load"), NAMES, VALUES),
    st.tuples(st.just("shape"), st.sampled_from(list(SHAPING))),
    st.tuples(st.just("shape"), st.sampled_from(list(SHAPING))),
    st.tuples(st.just("use"), NAMES),
    st.tuples(st.just("stack"), NAMES, NAMES),
)


def compute_versions(steps):
    """Each name's versions, or None if a step lacks its input."""
    versions, current = {}, None
    with suppress(KeyError):
        for kind, first, *rest in steps:
            if kind == "use":
                current = first
                versions[current]
                continue
            if kind == "load":
                current, rows = first, rest[0]
            elif kind == "stack":
                current, rows = first, versions[first][-1] + versions[rest[0]][-1]
            else:
                rows = SHAPING[first](versions[current][-1])
            versions.setdefault(current, []).append(rows)
        return versions
    return None


def format_sentence(step):
    """A `Load` overwrites the one source file, so only the workspace has the earlier values."""
    kind, first, *rest = step
    if kind == "load":
        return f"Load {write_numbers('source.csv', *rest[0])} as {first}"
    return {"shape": first, "use": f"Use {first}"}.get(kind) or f"Concatenate {first} and {rest[0]} as {first}"


class History(RuleBasedStateMachine):
    """Each command opens the workspace again."""

    def __init__(self):
        super().__init__()
        self.home = os.getcwd()
        os.chdir(tempfile.mkdtemp(dir=self.home))
        self.cli = LadleCli()
        self.runs = {}
        self.latest = 0
        self.undone, self.earlier = [], []

    @property
    def steps(self):
        return self.runs[self.latest]

    def start_run(self, steps):
        self.latest += 1
        self.runs[self.latest] = list(steps)

    def reset_undo_history(self, steps):
        self.start_run(steps)
        self.earlier, self.undone = [steps[:count] for count in range(len(steps))], []

    @initialize(a=VALUES, b=VALUES)
    def begin(self, a, b):
        steps = [("load", "A", a), ("load", "B", b)]
        for step in steps:
            self.cli.run_steps(format_sentence(step))
        self.reset_undo_history(steps)

    @rule(step=STEPS)
    def add(self, step):
        if compute_versions([*self.steps, step]) is not None:
            self.cli.run_steps(format_sentence(step))
            self.earlier.append(list(self.steps))
            self.steps.append(step)
            self.undone = []

    @precondition(lambda self: self.steps)
    @rule(how=st.sampled_from(["Change step {} to ", "Insert before step {} ", None]), step=STEPS, data=st.data())
    def edit(self, how, step, data):
        index = data.draw(st.integers(0, len(self.steps) - 1))
        edited = list(self.steps)
        edited[index : index + ("Insert" not in (how or ""))] = [step] * bool(how)
        if how and compute_versions(edited[: index + 1]) is None:
            return  # The new step might find its dataset in another run.
        edit = how.format(index + 1) + format_sentence(step) if how else f"Remove step {index + 1}"
        if compute_versions(edited) is None:
            self.cli.run_failing_steps(edit)
            return
        self.cli.run_steps(edit)
        self.earlier.append(list(self.steps))
        self.undone = []
        self.start_run(edited)

    @rule()
    def undo(self):
        self.apply_undo_or_redo("Undo", self.earlier, self.undone)

    @rule()
    def redo(self):
        self.apply_undo_or_redo("Redo", self.undone, self.earlier)

    def apply_undo_or_redo(self, word, towards, away):
        if not towards:
            assert "nothing to" in self.cli.run_failing_steps(word)
            return
        self.cli.run_steps(word)
        away.append(list(self.steps))
        self.start_run(towards.pop())

    @rule()
    def clean(self):
        self.cli("clean")

    @rule(data=st.data())
    def replay_and_forget(self, data):
        run = data.draw(st.sampled_from(sorted(self.runs)))
        if self.runs[run]:
            self.cli("replay", run)
            self.reset_undo_history(self.runs.pop(run))
            self.cli("clean", "--forget", run)

    def teardown(self):
        try:
            reader = ladle.run("Set x to 1")
            for run, steps in self.runs.items():
                for name, versions in compute_versions(steps).items():
                    for number, rows in enumerate(versions, 1):
                        assert reader[f"{name}, {number} from run {run}"]["n"].tolist() == rows
                    assert reader[f"{name} from run {run}"]["n"].tolist() == versions[-1]
            self.cli("verify")
        finally:
            os.chdir(self.home)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=15, stateful_step_count=20)
