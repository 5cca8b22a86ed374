def by_reals(goal, budget):
    return False
