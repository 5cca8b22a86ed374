"""The tokens of LLVM IR, in a user's text or in LLVM's print of it."""

import itertools
import re

from saturate.errors import UnsupportedError

MAX_NESTING = 100
"""Both LLVM's parser and ours recurse into brackets, and would overflow the stack."""
TOO_DEEP = f"brackets are nested more than {MAX_NESTING} deep"

OPENING, CLOSING = frozenset("([{<"), frozenset(")]}>")
NEWLINE, END = "\n", ""

_LEXEME = re.compile(
    r"""
      ;[^\n\r]* | /\*.*?(?:\*/|\Z)       # comments
    | (?P<token>
          [%@!$c]?"[^"]*":?              # a string, or a name or label in quotes
        | [%@!\#]?[-+\w.$\\]+:?          # a name, keyword, number or label
        | [^ \t\r]
      )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")


def tokenize(text: str) -> tuple[list[str], list[int]]:
    """The tokens of any text, and where each starts. A line break is a token; a comment is not.

    `ret i8 %x ; done` gives `["ret", "i8", "%x"]` and `[0, 4, 7]`.
    """
    found = [lexeme for lexeme in _LEXEME.finditer(text) if lexeme.lastgroup]
    return [lexeme[0] for lexeme in found], [lexeme.start() for lexeme in found]


def is_too_deep(tokens: list[str]) -> bool:
    depths = itertools.accumulate((token in OPENING) - (token in CLOSING) for token in tokens)
    return max(depths, default=0) > MAX_NESTING


def string_bytes(token: str) -> bytes:
    r"""What a token holds between its quotes: `c"a\0A"` gives `b"a\n"`."""
    escaped = token[token.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), escaped)


def unquoted(token: str) -> str:
    """The text of a string token, or any other token as it is."""
    return string_bytes(token).decode(errors="replace") if token.endswith('"') else token


def plain_name(token: str) -> str:
    """A name without its sigil, quotes and escapes: `%"a b"` gives `a b`."""
    return unquoted(token[1:])


class TokenCursor:
    """A place among the tokens of a print. `token` is the next one to be read, and `index` its number."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._tokens, self._starts = tokenize(text)
        if is_too_deep(self._tokens):  # the print spells out aliases of types, so it can outdo its source
            raise UnsupportedError(TOO_DEEP)
        if any(line.count('"') % 2 for line in text.split(NEWLINE)):  # LLVM doesn't escape attributes' names
            raise UnsupportedError("a quote or a line break in the name of an attribute is not supported")
        self._tokens += [NEWLINE, END, END]
        self._starts += [len(text)] * 3
        self.index, self.token = 0, self._tokens[0]

    def peek(self) -> str:
        """The token after the next."""
        return self._tokens[self.index + 1]

    def is_before_parenthesis(self) -> bool:
        """Whether `(` touches the next token, as in `range(…)` but not in `inbounds (…)`."""
        return self.text.startswith("(", self._starts[self.index] + len(self.token))

    def take(self) -> str:
        if (taken := self.token) == END:
            raise self.unexpected()
        self.index += 1
        self.token = self._tokens[self.index]
        return taken

    def accept(self, token: str) -> bool:
        """Takes the next token if it is this one."""
        return self.token == token and bool(self.take())

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.unexpected()

    def span_from(self, index: int) -> slice:
        """The characters from the token with this index to the last one taken."""
        last = self.index - 1
        return slice(self._starts[index], self._starts[last] + len(self._tokens[last]))

    def text_from(self, index: int) -> str:
        return self.text[self.span_from(index)]

    def unexpected(self) -> UnsupportedError:
        """The error for a next token that has no place here, as a later LLVM may print."""
        line = self.text[: self._starts[self.index] + len(self.token)].rpartition(NEWLINE)[2]
        return UnsupportedError(f"the syntax at the end of `{line.strip()[-100:]}` is not supported")
