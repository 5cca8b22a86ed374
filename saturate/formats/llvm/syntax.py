"""Takes apart lines as LLVM prints them.

LLVM itself parses and verifies the user's text. But llvmlite has no accessors for predicates, indices or
aggregate constants, so the module is then read from LLVM's canonical print of it.
"""

import re
from dataclasses import dataclass, field

type Phrase = list[str]
"""The words between two commas. A bracketed group belongs to the word that it touches."""

_LEXEME = re.compile(r'"[^"]*"|[^\s,"()\[\]{}<>]+|.')
_TYPE = re.compile(r"(i\d+|b?float|half|double|\w*fp\d+|ptr|void|label|metadata|token)$|[\[<{%]|target\(")
_LABEL = re.compile(r'("[^"]*"|[^\s:]+):')
_SYMBOL = re.compile(r'@("[^"]*"|[^\s(]+)')


def phrases(text: str) -> list[Phrase]:
    result: list[Phrase] = [[""]]
    depth = 0
    for lexeme in _LEXEME.findall(text):
        depth += (lexeme in "([{<") - (lexeme in ")]}>")
        if depth or lexeme not in ", ":
            result[-1][-1] += lexeme
        elif lexeme == ",":
            result.append([""])
        else:
            result[-1].append("")
    return [words for phrase in result if (words := list(filter(None, phrase)))]


def inside(group: str) -> list[Phrase]:
    """The phrases between a word's brackets."""
    return phrases(group[2:-2] if group.startswith("<{") and group.endswith("}>") else group[1:-1])


def type_word(phrase: Phrase) -> str:
    return next((word for word in phrase if _TYPE.match(word)), "void")


def attribute(phrase: Phrase, name: str) -> list[Phrase] | None:
    """The arguments of an attribute such as `range(i32 0, 784)`."""
    return next((inside(word[len(name) :]) for word in phrase if word.startswith(f"{name}(")), None)


def plain_name(word: str) -> str:
    """A value's name without its sigil, quotes and escapes."""
    escaped = word[1:].strip('"').encode()
    return unescape(escaped).decode(errors="replace")


def unescape(data: bytes) -> bytes:
    return re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), data)


def split_call(phrase: Phrase) -> tuple[Phrase, str, list[Phrase]] | None:
    """The words before `@symbol(...)`, the symbol, and its arguments; None for an indirect call."""
    for number, word in enumerate(phrase):
        if symbol := _SYMBOL.match(word):
            return phrase[:number], symbol[0], inside(word[symbol.end() :])
    return None


@dataclass(frozen=True)
class Instruction:
    text: str
    result: str | None
    opcode: str
    operands: list[Phrase]
    """The first begins with the flags. Alignment and metadata are left out."""
    metadata: dict[str, str]
    """The attached nodes by kind, as in `{"!fpmath": "!0"}`."""

    @staticmethod
    def parse(text: str) -> "Instruction":
        first, *rest = phrases(text)
        result, first = (first[0], first[2:]) if first[1:2] == ["="] else (None, first)
        opcode, *first = first[1:] if first[0] in ("tail", "notail", "musttail") else first
        operands = [first, *(phrase for phrase in rest if phrase[0][0] != "!" and phrase[0] != "align")]
        metadata = {phrase[0]: phrase[-1] for phrase in rest if phrase[0][0] == "!"}
        return Instruction(text, result, opcode, operands, metadata)


@dataclass
class Function:
    symbol: str
    head: Phrase
    """Linkage, and the result's attributes and type."""
    parameters: list[Phrase]
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)
    """The entry block is the first."""

    @property
    def name(self) -> str:
        return plain_name(self.symbol)


def parse_function(text: str) -> Function:
    header, *lines = re.sub(r"\n    |\n(?=  \])", " ", text).split("\n")  # a switch spans lines
    signature = split_call(phrases(header.removesuffix("{"))[0])
    assert signature
    head, symbol, parameters = signature
    function = Function(symbol, head, parameters)
    label = f"%{sum(parameter[-1][1:].isdigit() for parameter in parameters)}"
    for line in lines:
        if found := _LABEL.match(line):
            label = f"%{found[1]}"
        elif line.startswith("  "):
            function.blocks.setdefault(label, []).append(Instruction.parse(line.strip()))
    return function
