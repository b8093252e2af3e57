"""A plain implementation of similarity, for texts of ASCII letters, digits and spaces."""

from decimal import ROUND_HALF_UP, Decimal


def compute_edit_distance(first, second):
    row = list(range(len(second) + 1))
    for index, letter in enumerate(first, 1):
        previous, row = row, [index]
        for position, other in enumerate(second):
            row.append(min(previous[position] + (letter != other), previous[position + 1] + 1, row[-1] + 1))
    return row[-1]


def compute_similarity(first, second):
    if not (first and second) or list(filter(str.isdigit, first)) != list(filter(str.isdigit, second)):
        return Decimal(0)
    words = first.upper().split(), second.upper().split()
    distance = min(compute_edit_distance(*("".join(order(side)) for side in words)) for order in (list, sorted))
    length = max(len("".join(side)) for side in words)
    return (1 - Decimal(distance) / length).quantize(Decimal("0.0001"), ROUND_HALF_UP)
