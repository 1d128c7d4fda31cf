"""A task document as text, cut into parts that can be edited while the rest stays as its author wrote it."""

import io
import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from studyline.errors import InputError
from studyline.yaml_files import parse_yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
_MARKDOWN = MarkdownIt()
_parsed_yaml = lru_cache(maxsize=256)(parse_yaml)  # each edit parses the document anew, though few blocks have changed
Edit = Callable[[Any], object]


@dataclass
class Part:
    """A heading, what follows it, and the parts under it."""

    level: int
    title: str
    body: str
    line: int = 0
    parts: list["Part"] = field(default_factory=list)

    @property
    def text(self) -> str:
        own = f"{'#' * self.level} {self.title}\n{self.body}"
        return own + "".join(part.text for part in self.parts)

    @property
    def prose(self) -> str:
        before, _, after = self._around_block()
        unfenced = "".join([*before.splitlines(True)[:-1], *after.splitlines(True)[1:]]) if after else before
        return re.sub(r"<!--.*?-->", "", unfenced, flags=re.DOTALL).strip()

    @property
    def block(self) -> str:
        return self._around_block()[1]

    @property
    def yaml_lines(self) -> list[int]:
        """Where its blocks of YAML start, in the whole document."""
        fences = (token for token in _MARKDOWN.parse(self.body) if token.type == "fence")
        return [self.line + each.map[0] + 1 for each in fences if each.map and each.info.strip() in ("yaml", "yml")]

    def fields(self, source: str) -> Any:
        """Its first fenced block, as YAML. A fault gives the line in the whole document."""
        before, block, _ = self._around_block()
        return deepcopy(_parsed_yaml("\n" * (self.line + before.count("\n")) + block, source)) or {}

    def edit(self, change: Edit) -> None:
        before, block, after = self._around_block()
        if not after:
            before, after = f"{before.rstrip()}\n\n```yaml\n", "```\n\n"
        self.body = before + edited(block, change) + after

    def _around_block(self) -> tuple[str, str, str]:
        fences = (token.map for token in _MARKDOWN.parse(self.body) if token.type == "fence" and token.level == 0)
        if not (span := next(fences, None)):
            return self.body, "", ""
        lines, first, last = _lines(self.body), span[0] + 1, span[1] - 1
        return "".join(lines[:first]), "".join(lines[first:last]), "".join(lines[last:])


@dataclass
class Outline:
    front_matter: str
    preamble: str
    sections: list[Part]

    @classmethod
    def of(cls, text: str, source: str) -> Self:
        if not (front := _FRONT_MATTER.match(text)):
            raise InputError(f"{source}: expected a header between two lines of ---, starting with `rulebook:`.")
        offset, rest = front[0].count("\n"), text[front.end() :].rstrip("\n") + "\n"
        tokens, lines = _MARKDOWN.parse(rest), _lines(rest)
        headings = [
            (int(token.tag[1]), tokens[index + 1].content, token.map[0], token.map[1])
            for index, token in enumerate(tokens)
            if token.type == "heading_open" and token.tag in ("h2", "h3") and token.level == 0 and token.map
        ]
        starts = [start for *_, start, _ in headings] + [len(lines)]
        sections: list[Part] = []
        for (level, title, _, end), following in zip(headings, starts[1:], strict=True):
            part = Part(level, title, "".join(lines[end:following]), offset + end)
            (sections[-1].parts if level == 3 and sections else sections).append(part)
        return cls(front[1], "".join(lines[: starts[0]]), sections)

    @property
    def text(self) -> str:
        return f"---\n{self.front_matter}---\n{self.preamble}" + "".join(each.text for each in self.sections)

    def section(self, title: str) -> Part:
        """An empty one, which is not in the document, if there is none."""
        return next((each for each in self.sections if each.title.casefold() == title.casefold()), Part(2, title, ""))

    def edit_header(self, change: Edit) -> None:
        self.front_matter = edited(self.front_matter, change)


def edited(block: str, change: Edit) -> str:
    """YAML after a change in place. Comments survive, and if nothing changes, neither does the text."""
    yaml, written = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes, yaml.default_flow_style = 1000, True, None
    yaml.indent(sequence=4, offset=2)
    fields, before = (yaml.load(block) or yaml.map() for _ in range(2))
    change(fields)
    if fields == before:
        return block
    fields.fa.set_block_style()
    yaml.dump(fields, written)
    return written.getvalue()


def _lines(text: str) -> list[str]:
    """As Markdown counts them. `splitlines` also breaks at form feeds and the like."""
    return io.StringIO(text).readlines()
