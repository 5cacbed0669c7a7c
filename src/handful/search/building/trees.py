"""The one form of all that is built: a sum of products of powers, of columns or of more sums.

A number in it is either simple, and then fixed and cheap, or free, and then fitted.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Floats
from handful.formula.operators import Op
from handful.search.terms import Algebra

# Prices, in nats: about the log of how many other choices were as likely.
_SIZES = {1: 0.0, 2: 1.2, 0.5: 1.5, 3: 2.2, 1.5: 2.2, 4: 3.0, 5: 3.5, 2.5: 3.5}
SIMPLE = {sign * size: price + (sign < 0) / 2 for size, price in _SIZES.items() for sign in (1, -1)}
FREE = 4.5
MENTION, BRACKET = 3.0, 2.0
_PLUS, _CLUTTER = 2.5, 4.0
_NESTING = {None: BRACKET, Op.LOG: 2.5, Op.EXP: 3.0, Op.TANH: 6.0, Op.SIN: 9.0, Op.COS: 9.0}

# Each function, and its derivative given its operand and its value.
_FUNCTIONS: dict[Op | None, tuple[Callable[..., Any], Callable[..., Any]]] = {
    None: (lambda a: a, lambda a, value: 1.0),
    Op.EXP: (np.exp, lambda a, value: value),
    Op.LOG: (np.log, lambda a, value: 1 / a),
    Op.SIN: (np.sin, lambda a, value: np.cos(a)),
    Op.COS: (np.cos, lambda a, value: -np.sin(a)),
    Op.TANH: (np.tanh, lambda a, value: 1 - value**2),
}


class Factor(NamedTuple):
    """function(base)^power. The base is a stored column or a sum. A bare sum is a bracket."""

    base: "int | Tree"
    power: float = 1.0
    function: Op | None = None


class Product(NamedTuple):
    weight: float
    factors: tuple[Factor, ...] = ()

    def times(self, *factors: Factor, weight: float = 1.0) -> "Product":
        return Product(self.weight * weight, (*self.factors, *factors))

    def with_factor(self, place: int, factor: Factor) -> "Product":
        return Product(self.weight, (*self.factors[:place], factor, *self.factors[place + 1 :]))


Tree = tuple[Product, ...]  # their sum
Cells = Mapping[int, Floats]  # (rows,) by stored column


def alone(*factors: Factor) -> Tree:
    return (Product(1.0, factors),)


class Site(NamedTuple):
    """A product somewhere in a tree. Arrays are (rows,), and may be one number."""

    path: tuple[int, ...]  # the places of a product, of its factor, of a product in that, ...
    product: Product
    shape: Any  # its value without its weight
    bases: list[Any]  # each factor's value without its power
    slope: Any  # the derivative of the whole tree by the product
    within: Op | None  # the function that is taken of its sum


def trace(tree: Tree, cells: Cells) -> tuple[Any, list[Site]]:
    """Its value, which is NaN where it has none, and its products in the order of `numbers`."""
    total, sites = 0.0, []
    for at, product in enumerate(tree):
        bases, powers, nested = [], [], []
        for place, (base, power, function) in enumerate(product.factors):
            if isinstance(base, int):
                bases.append(cells[base])
            else:
                nested.append((place, *trace(base, cells)))
                bases.append(_FUNCTIONS[function][0](nested[-1][1]))
            powers.append(_raised(bases[-1], power))
        shape = reduce(np.multiply, powers) if powers else 1.0
        total = total + product.weight * shape
        sites.append(Site((at,), product, shape, bases, 1.0, None))
        for place, operand, inner in nested:
            _, power, function = product.factors[place]
            slope = math.prod(powers[:place] + powers[place + 1 :], start=product.weight * power)
            if power != 1:
                slope = slope * _raised(bases[place], power - 1)
            slope = slope * _FUNCTIONS[function][1](operand, bases[place])
            for path, *same, inner_slope, within in inner:
                path, within = (at, place, *path), within if path[1:] else function
                sites.append(Site._make([path, *same, slope * inner_slope, within]))
    return total, sites


def _raised(base: Any, power: float) -> Any:
    """A base that can be negative has no other power than 1 or 2, and so no pole."""
    if power in (1, 2):
        return base if power == 1 else base * base
    return np.exp(power * np.log(base))


def numbers(sites: Iterable[Site]) -> list[float]:
    """Each product's weight, and then its powers."""
    products = (site.product for site in sites)
    return [n for weight, factors in products for n in (weight, *(f.power for f in factors))]


def renumbered(tree: Tree, new: Iterator[float]) -> Tree:
    products = []
    for _, factors in tree:
        weight, *powers = islice(new, 1 + len(factors))
        changed = [
            Factor(base if isinstance(base, int) else renumbered(base, new), power, function)
            for (base, _, function), power in zip(factors, powers, strict=True)
        ]
        products.append(Product(weight, tuple(changed)))
    return tuple(products)


def replaced(tree: Tree, path: tuple[int, ...], *products: Product) -> Tree:
    """With these in the place of one product."""
    at, *rest = path
    if rest:
        factor: Any = tree[at].factors[rest[0]]
        inner = replaced(factor.base, path[2:], *products)
        products = (tree[at].with_factor(rest[0], factor._replace(base=inner)),)
    return (*tree[:at], *products, *tree[at + 1 :])


def bracketed(tree: Tree) -> Tree:
    """As one product, so that what is done to a product can be done to a whole sum."""
    return tree if len(tree) < 2 else (_anchored(tree, 1.0),)


def mentions(base: int | Tree) -> list[int]:
    """A column for each time that it is named."""
    if isinstance(base, int):
        return [base]
    return [column for _, factors in base for factor in factors for column in mentions(factor.base)]


def price(tree: Tree) -> float:
    """The length of its description, and more for a term with much inside to hold in the head."""
    total = _PLUS * (len(tree) - 1)
    for weight, factors in tree:
        total += SIMPLE.get(weight, FREE)
        for base, power, function in factors:
            total += SIMPLE.get(power, FREE + 1 + abs(power))  # a high one only imitates exp
            total += MENTION if isinstance(base, int) else _NESTING[function] + price(base)
        total += _CLUTTER * max(0, sum(map(_clutter, factors)) - 3) ** 2
    return total


def _clutter(factor: Factor) -> int:
    """How many functions it has, and free numbers inside them or inside brackets."""
    if isinstance(factor.base, int):
        return 0
    count = int(factor.function is not None)
    for weight, parts in factor.base:
        count += (weight not in SIMPLE) + sum((p.power not in SIMPLE) + _clutter(p) for p in parts)
    return count


def tidied(tree: Tree) -> Tree:
    """The same sum in a standard order, with like parts merged, and none that does nothing."""
    weights: dict[tuple[Factor, ...], float] = {}
    for product in tree:
        product, parts = _tidied_product(product), None
        match product.factors:
            case (Factor(tuple(inside), 1, None),):
                parts = [part.times(weight=product.weight) for part in inside]
            case (Factor([Product(scale, under)], 1, Op.LOG),) if scale > 0:
                log = product.with_factor(0, Factor(alone(*under), 1.0, Op.LOG))
                parts = [log, Product(product.weight * math.log(scale))]
        for weight, factors in parts or [product]:
            weights[factors] = weights.get(factors, 0.0) + weight
    products = [Product(weight, factors) for factors, weight in weights.items() if weight]
    return tuple(sorted(products, key=lambda part: (not part.factors, mentions((part,)))))


def _tidied_product(product: Product) -> Product:
    weight, powers = product.weight, dict[Factor, float]()
    for factor in product.factors:
        scale, parts = _tidied_factor(factor) if factor.power else (1.0, ())
        weight *= float(scale)
        for part in parts:
            bare = part._replace(power=1.0)
            powers[bare] = powers.get(bare, 0.0) + part.power
    factors = [bare._replace(power=power) for bare, power in powers.items() if power]
    factors.sort(key=lambda factor: (not isinstance(factor.base, int), mentions(factor.base)))
    return Product(weight, tuple(factors))


def _tidied_factor(factor: Factor) -> Product:
    if isinstance(factor.base, int):
        return Product(1.0, (factor,))
    inside, power, function = tidied(factor.base), factor.power, factor.function
    varying = tuple(part for part in inside if part.factors)
    constant = np.float64(sum(weight for weight, factors in inside if not factors))
    if not varying:
        return Product(_raised(_FUNCTIONS[function][0](constant), power))
    if function is Op.EXP:
        exponent = tuple(part.times(weight=power) for part in varying)
        for part in exponent:
            match part.factors:
                case (Factor(operand, 1, Op.LOG),):
                    others = tuple(other for other in inside if other.factors != part.factors)
                    parts = Factor(operand, part.weight), Factor(others, power, function)
                    return _tidied_product(Product(1.0, parts))
        return Product(np.exp(power * constant), (Factor(exponent, 1.0, function),))
    if function in (Op.SIN, Op.COS) and abs(constant) > math.pi / 4 and np.isfinite(constant):
        turns = round(2 * constant / math.pi)  # sin, cos, -sin and -cos are a quarter turn apart
        inside = (*varying, Product(float(constant) - turns * math.pi / 2))
        turns = (turns + (function is Op.COS)) % 4
        wave = Factor(inside, power, Op.COS if turns % 2 else Op.SIN)
        return Product(-1.0 if turns > 1 and power == 1 else 1.0, (wave,))
    if function is not None:
        return Product(1.0, (Factor(inside, power, function),))
    if len(inside) == 1:
        raised = tuple(part._replace(power=part.power * power) for part in inside[0].factors)
        return _tidied_product(Product(_raised(inside[0].weight, power), raised))
    return _anchored(inside, power)


def _anchored(inside: Tree, power: float) -> Product:
    """A power of a bracket, with its first weight made 1 or -1 by taking the rest outside."""
    scale = abs(inside[0].weight)
    if power in (1, 2) and all(part.weight < 0 for part in inside):
        scale = -scale
    scaled = tuple(Product(weight / scale, factors) for weight, factors in inside)
    return Product(float(_raised(scale, power)), (Factor(scaled, power),))


def presented(tree: Tree) -> Tree:
    """With 1 + 2/x for a bracket such as 1/x + 0.5, so that its numbers mean something."""
    products = []
    for weight, factors in tree:
        product = Product(weight)
        for factor in factors:
            part = Product(1.0, (factor,))
            if not isinstance(factor.base, int):
                *varying, last = inside = presented(factor.base)
                part = Product(1.0, (factor._replace(base=inside),))
                is_shift = [inner[1:] for inner in inside[0].factors] == [(1, None)]  # as x + 2
                if not (factor.function or last.factors or is_shift):
                    part = _anchored((last, *varying), factor.power)
            product = product.times(*part.factors, weight=part.weight)
        products.append(product)
    return tuple(products)


def express(tree: Tree, algebra: Algebra) -> Any:
    """In the formula language: what is added comes first, and what divides comes last."""
    total = None
    for weight, factors in sorted(tree, key=lambda product: product.weight < 0):
        roots = [part._replace(power=2 * part.power) for part in factors if abs(part.power) == 0.5]
        if len(roots) > 1:
            sign = max(root.power for root in roots)
            under = tuple(root._replace(power=sign * root.power) for root in roots)
            others = (part for part in factors if abs(part.power) != 0.5)
            factors = (*others, Factor(alone(*under), sign / 2))
        above = [_expressed(factor, algebra) for factor in factors if factor.power > 0]
        below = [_expressed(factor, algebra) for factor in factors if factor.power < 0]
        if (number := weight if total is None else abs(weight)) != 1 or not above:
            above.insert(0, algebra.number(number))
        parts = [reduce(lambda a, b: algebra.call(Op.MUL, a, b), s) for s in (above, below) if s]
        product = algebra.call(Op.DIV, *parts) if below else parts[0]
        sign = Op.ADD if weight > 0 else Op.SUB
        total = product if total is None else algebra.call(sign, total, product)
    return total


def _expressed(factor: Factor, algebra: Algebra) -> Any:
    base, power = factor.base, abs(factor.power)
    value = algebra.column(base) if isinstance(base, int) else express(base, algebra)
    if factor.function is not None:
        value = algebra.call(factor.function, value)
    if power == 0.5:
        return algebra.call(Op.SQRT, value)
    return value if power == 1 else algebra.call(Op.POW, value, algebra.number(power))
