import math


def evidence_of(c):
    return 3.5 * c.rarity - 1.5 * c.likeness + 10 * c.agreement + c.uniqueness - 6


def p_value(evidence, size):
    return min(1, math.exp(-evidence - 4))
