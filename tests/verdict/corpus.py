"""Reads cases.txt."""

import dataclasses
import pathlib
import re
import shlex

HERE = pathlib.Path(__file__).resolve().parent
OWN_PROGRAMS = ("scenes", "model", "gpu")


@dataclasses.dataclass
class Case:
    aside: bool
    name: str
    kinds: str
    at_fault: str
    gain: str
    function: str
    file: str
    size: int
    template: str

    def command(self, variant, made=""):
        """The variables and the words of the fault, or of the twin."""
        text = self.template.replace("{}", "{fault|twin}")
        text = re.sub(r"\{(.*?)\|(.*?)\}", r"\1" if variant == "fault" else r"\2", text)
        words = [word.replace("$HERE", str(HERE)).replace("$MADE", str(made)) for word in shlex.split(text)]
        variables = {}
        while "=" in words[0]:
            name, value = words.pop(0).split("=", 1)
            variables[name] = value
        return variables, words

    @property
    def program(self):
        return self.command("fault")[1][0]

    @property
    def real(self):
        return self.program not in OWN_PROGRAMS and "scenes.py" not in self.template

    def blames_rightly(self, ranks):
        named = {"all": list(range(self.size)), "none": []}
        return any(
            sorted(ranks) == (named[answer] if answer in named else [int(rank) for rank in answer.split(",")])
            for answer in self.at_fault.split("/")
        )


def read():
    lines = [line for line in (HERE / "cases.txt").read_text().splitlines() if line and line[0] != "#"]
    cases = []
    for index, (answer, job) in enumerate(zip(lines[::2], lines[1::2], strict=True)):
        size, template = job.split(None, 1)
        cases.append(Case(index % 3 == 2, *answer.split(), int(size), template))
    return cases
