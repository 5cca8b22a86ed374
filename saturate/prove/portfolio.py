from saturate.prove.bitvectors import by_bit_vectors


def decide(goal, budget):
    if goal.is_trivial:
        return "normal form"
    found = by_bit_vectors(goal, budget)
    return "bit-vectors" if found is True else found or None
