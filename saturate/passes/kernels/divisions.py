"""Integer divisions by a variable. They stay in the skeleton, where their divisor is known not to be 0."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.skeleton import Effect, Kernel, numbers, view
from saturate.ir.signless import build, convert
from saturate.ir.types import f32, u32
from saturate.passes.kernels.steps import Claim, Edit, Log

SMALL_DIVIDEND = 1 << 21
"""Below this, half a unit of margin outweighs the rounding errors of a quotient in f32."""


def meaning_of(effect: Effect) -> Expr:
    a, b = effect.uses
    return build(effect.name[1:], a.type.signed if effect.name[0] == "s" else a.type.unsigned, a, b)


def rest_of(a: Expr, b: Expr, quotient: Expr) -> Expr:
    return build("sub", a.type, a, build("mul", a.type, quotient, b))


def is_defined(effect: Effect) -> list[Expr]:
    return [build("ne", effect.uses[1].type, effect.uses[1], 0)]


def with_remainders(kernel: Kernel, log: Log) -> Kernel:
    """LLVM writes a remainder as `a - a / b * b`, whose range no interval shows. This undoes that."""
    nodes, images = set(postorder(kernel.roots)), dict[Expr, Expr]()

    def with_remainder(_: str, effect: Effect) -> Iterator[Effect]:
        yield effect
        if effect.name in ("udiv", "sdiv") and effect.kind == "divide":
            a, b = effect.uses
            if (rest := rest_of(a, b, effect.results[0])) in nodes:
                images[rest] = kernel.names.leaf("rest", a.type)
                yield (
                    remainder := replace(effect, name=f"{effect.name[0]}rem", result=numbers(images[rest]))
                )
                claim = Claim(rest_of(a, b, meaning_of(effect)), meaning_of(remainder), is_defined(effect))
                log.append(Edit("remainder", "a difference is a remainder", [claim], effect.location))

    return kernel.with_effects(with_remainder).substituted(images)


def _small_quotient(a: Expr, b: Expr) -> Expr:
    """(a + 0.5) / b lies so far from both integers beside it that no rounding takes it past one."""
    reciprocal = build("rcp", f32, convert(b, u32, f32))
    return convert(build("mul", f32, build("add", f32, convert(a, u32, f32), f32(0.5)), reciprocal), f32, u32)


def with_cheap_divisions(kernel: Kernel, log: Log) -> Kernel:
    """Each division through a float, or else in a word and without a sign. Remainders share quotients."""
    return kernel.with_effects(_Dividing(kernel, log).cheaper)


class _Dividing:
    def __init__(self, kernel: Kernel, log: Log) -> None:
        self._kernel, self._log = kernel, log
        self._quotients: dict[Expr, tuple[str, Expr]] = {}
        """By its meaning, each quotient so far, with its block."""

    def cheaper(self, label: str, effect: Effect) -> Iterator[Effect]:
        if effect.kind != "divide":
            yield effect
            return
        [result], (a, b), is_quotient = effect.results, effect.uses, effect.name.endswith("div")
        meant = meaning_of(replace(effect, name=f"{effect.name[0]}div"))
        home, quotient = self._quotients.get(meant, ("", result))
        fits_a_word = max(bits_known(a).high, bits_known(b).high) <= min(u32.max, meant.op.operands[0].max)
        is_known = bool(home) and self._kernel.flow.dominates(home, label)
        if not is_known and not (fits_a_word and bits_known(a).high < SMALL_DIVIDEND):
            yield from (
                self._in_a_word(effect) if fits_a_word and meant.op.operands[0] is not u32 else [effect]
            )
            self._quotients |= {meant: (label, result)} if is_quotient else {}
            return
        if not is_known:
            yield (estimate := self._through_a_float(effect, meant))
            quotient = convert(estimate.results[0], u32, a.type.unsigned)
            self._quotients[meant] = label, quotient
        yield view(result, quotient if is_quotient else rest_of(a, b, quotient), effect.location)
        if not is_quotient:
            claim = Claim(meaning_of(effect), rest_of(a, b, meant), is_defined(effect))
            self._log.append(Edit("remainder", "", [claim]))

    def _through_a_float(self, effect: Effect, meant: Expr) -> Effect:
        a, b = _words(effect)
        exact, estimate = build("floordiv", u32, a, b), _small_quotient(a, b)
        claims = [
            Claim(meant, convert(exact, u32, meant.type.unsigned), is_defined(effect)),
            Claim(exact, estimate, [build("ne", u32, b, 0)]),
        ]
        self._log.append(Edit("small_quotient", "divides by a float reciprocal", claims, effect.location))
        return view(
            self._kernel.names.leaf("quotient", u32, (0, bits_known(a).high)), estimate, effect.location
        )

    def _in_a_word(self, effect: Effect) -> list[Effect]:
        [result], name = effect.results, f"u{effect.name[1:]}"
        word, type_ = self._kernel.names.leaf(name, u32), result.type.unsigned
        plain = replace(effect, name=name, operands=tuple(map(numbers, _words(effect))), result=numbers(word))
        claim = Claim(meaning_of(effect), convert(meaning_of(plain), u32, type_), is_defined(effect))
        self._log.append(Edit("unsigned_division", "divides unsigned words", [claim], effect.location))
        return [plain, view(result, convert(word, u32, type_), effect.location)]


def _words(effect: Effect) -> list[Expr]:
    return [convert(x, x.type.unsigned, u32) for x in effect.uses]
