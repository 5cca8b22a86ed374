"""A rule and a target of your own. Costs are modelled, not measured on a GPU."""

import saturate as sat

a, b = sat.var("a", sat.u32), sat.var("b", sat.u32)

# A rule is proved as it is loaded. This one finds the mean that can't overflow.
mean = sat.rules_from_text("""
x, y = var(u32)
mean_without_carry: (x >> 1) + (y >> 1) + (x & y & 1) = (x & y) + ((x ^ y) >> 1)
""")
program = (a >> 1) + (b >> 1) + (a & b & 1)
print("shipped rules:", sat.optimize(program, "rdna3").cost)
print("with the rule:", sat.optimize(program, "rdna3", rules=["default", mean]).cost)

# What would a full-rate multiplier buy?
rdna3 = sat.target("rdna3")
fast_multiply = rdna3.with_cost("v_mul_lo_u32", 1, name="fast_multiply")
print("a * b:", sat.optimize(a * b, rdna3).cost, "->", sat.optimize(a * b, fast_multiply).cost)

# And an instruction that no GPU has? Its meaning is its selection pattern.
with_mean = rdna3.extended(
    """
@instruction("v_mean_u32 {d}, {a}, {b}", cost(1, source="assumed"))
def v_mean_u32(a: source, b: source):
    return (a & b) + ((a ^ b) >> 1)
""",
    name="with_mean",
)
best = sat.optimize(program, with_mean, rules=["default", mean])
print(best)
print(best.verify())
