"""Integer divisions by a variable. They stay in the skeleton, where their divisor is known not to be 0."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.skeleton import Effect, Kernel, numbers, view
from saturate.ir.signless import build, convert
from saturate.ir.types import f32, u32
from saturate.passes.kernels.steps import Claim, Log, Step

SMALL_DIVIDEND = 1 << 21
"""Below this, half a unit of margin outweighs the rounding errors of a quotient in f32."""


def meaning_of(effect: Effect) -> Expr:
    a, b = effect.uses
    return build(effect.name[1:], a.type.signed if effect.name[0] == "s" else a.type.unsigned, a, b)


def _rest(a: Expr, b: Expr, quotient: Expr) -> Expr:
    return build("sub", a.type, a, build("mul", a.type, quotient, b))


def _is_defined(effect: Effect) -> list[Expr]:
    return [build("ne", effect.uses[1].type, effect.uses[1], 0)]


def with_remainders(kernel: Kernel, log: Log) -> Kernel:
    """LLVM writes a remainder as `a - a / b * b`, whose range no interval shows. This undoes that."""
    nodes, images = set(postorder(kernel.roots)), dict[Expr, Expr]()

    def with_remainder(_: str, effect: Effect) -> Iterator[Effect]:
        yield effect
        if effect.name in ("udiv", "sdiv") and effect.kind == "divide":
            a, b = effect.uses
            if (rest := _rest(a, b, effect.results[0])) in nodes:
                images[rest] = kernel.names.leaf(a.type)
                yield (
                    remainder := replace(effect, name=f"{effect.name[0]}rem", result=numbers(images[rest]))
                )
                claim = Claim(_rest(a, b, meaning_of(effect)), meaning_of(remainder), _is_defined(effect))
                log.append(Step("remainder", "a difference is a remainder", [claim], effect.location))

    return kernel.with_effects(with_remainder).substituted(images)


def _small_quotient(a: Expr, b: Expr) -> Expr:
    """(a + 0.5) / b lies well between two integers. The half is added to the product, for one rounding less."""
    reciprocal = build("rcp", f32, convert(b, u32, f32))
    return convert(build("mul", f32, build("add", f32, convert(a, u32, f32), f32(0.5)), reciprocal), f32, u32)


def with_cheap_divisions(kernel: Kernel, log: Log) -> Kernel:
    """Each division in the fewest bits and without a sign, or through a float. Remainders share quotients."""
    quotients: dict[tuple[Expr, Expr, str], tuple[str, Expr]] = {}

    def cheaper(label: str, effect: Effect) -> Iterator[Effect]:
        if effect.kind != "divide":
            yield effect
            return
        [result], (a, b), sign = effect.results, effect.uses, effect.name[0]
        largest = max(bits_known(a).high, bits_known(b).high)
        fits_a_word = largest <= min(u32.max, (a.type.signed if sign == "s" else a.type.unsigned).max)
        words = [convert(x, x.type.unsigned, u32) for x in (a, b)]
        is_small = fits_a_word and bits_known(a).high < SMALL_DIVIDEND
        home, quotient = quotients.get((a, b, sign), (None, None))
        if quotient is None or not (home and kernel.flow.dominates(home, label)):
            quotient = result if effect.name[1:] == "div" else None
            if is_small:
                quotient = kernel.names.leaf(u32, (0, bits_known(a).high))
                yield view(quotient, estimate := _small_quotient(*words), effect.location)
                claim = Claim(build("floordiv", u32, *words), estimate, [build("ne", u32, words[1], 0)])
                log.append(Step("small_quotient", "divides by a float reciprocal", [claim], effect.location))
                quotient = convert(quotient, u32, a.type.unsigned)
            elif not fits_a_word or (sign, a.type.bits) == ("u", 32):
                yield effect
                quotients.update({(a, b, sign): (label, result)} if quotient is not None else {})
                return
            quotients.update({(a, b, sign): (label, quotient)} if quotient is not None else {})
            if not is_small:
                word = kernel.names.leaf(u32)
                yield (
                    plain := replace(
                        effect,
                        name=f"u{effect.name[1:]}",
                        operands=tuple(map(numbers, words)),
                        result=numbers(word),
                    )
                )
                yield view(result, convert(word, u32, a.type.unsigned), effect.location)
                claim = Claim(
                    meaning_of(effect), convert(meaning_of(plain), u32, a.type.unsigned), _is_defined(effect)
                )
                log.append(Step("unsigned_division", "divides unsigned words", [claim], effect.location))
                return
        assert quotient is not None
        exact = meaning_of(replace(effect, name=f"{sign}div"))
        exact = convert(build("floordiv", u32, *words), u32, a.type.unsigned) if is_small else exact
        value, meant = ((x if effect.name[1:] == "div" else _rest(a, b, x)) for x in (quotient, exact))
        yield view(result, value, effect.location)
        log.append(Step("quotient", "", [Claim(meaning_of(effect), meant, _is_defined(effect))]))

    return kernel.with_effects(cheaper)
