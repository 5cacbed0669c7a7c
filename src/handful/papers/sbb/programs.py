"""The paper's genome, a register program: create, vary, bid, and write out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Floats, Ints
from handful.engine.compile import inline_kernel, lean_kernel
from handful.engine.evaluator import COLUMN, CONSTANT, new_block, run, to_formula
from handful.engine.store import Store
from handful.formula.nodes import Column, Formula
from handful.formula.printing import to_text
from handful.papers.functions import Function, read_functions
from handful.papers.sbb.settings import ClassicTeamSettings
from handful.papers.sbb.streams import below, other_than, uniform

# An instruction's fields. The mode is 1 if the source is a column, and 0 if it is a register.
MODE, OPCODE, DESTINATION, SOURCE = range(4)
DELETE, INSERT, FLIP, SWAP = 1, 2, 4, 8


class Programs(NamedTuple):
    """A program for each learner, and its effective part as code for the block evaluator."""

    instructions: Ints  # (learners, max instructions, 4)
    lengths: Ints  # (learners,)
    code: Ints  # (learners, max lines, 4) the last field pads a line to an instruction's width
    code_lengths: Ints  # (learners,)
    functions: Ints  # (opcodes, max lines of one, 3) the `Function.lines` of each
    arities: Ints  # (opcodes,)
    n_lines: Ints  # (opcodes,)
    places: Ints  # (2 + max lines of one,) scratch: where a function's values lie in the code
    field_bits: Ints  # (4,) the width of each field
    n_columns: int
    rates: Floats  # (4,) of DELETE, INSERT, FLIP and SWAP
    block: Floats  # (max lines, a few points) scratch for the evaluator
    holders: Ints  # (registers,) scratch: the line that holds each register
    effective: Ints  # (max instructions,) scratch: the places of the effective instructions


def new_programs(n_learners: int, n_columns: int, settings: ClassicTeamSettings) -> Programs:
    functions = read_functions(settings.functions)
    longest = max(len(function.lines) for function in functions)
    lines = np.zeros((len(functions), longest, 3), np.int32)
    for function, room in zip(functions, lines, strict=True):
        room[: len(function.lines)] = function.lines
    max_lines = (longest + 1) * settings.max_instructions + 1
    bits = [(int(n) - 1).bit_length() for n in (len(functions), settings.registers, n_columns)]
    rates = settings.p_delete_instruction, settings.p_insert_instruction
    return Programs(
        instructions=np.zeros((n_learners, settings.max_instructions, 4), np.int32),
        lengths=np.zeros(n_learners, np.int64),
        code=np.zeros((n_learners, max_lines, 4), np.int32),
        code_lengths=np.zeros(n_learners, np.int64),
        functions=lines,
        arities=np.array([function.arity for function in functions]),
        n_lines=np.array([len(function.lines) for function in functions]),
        places=np.zeros(2 + longest, np.int64),
        field_bits=np.array([1, bits[0], bits[1], max(6, bits[2])]),
        n_columns=n_columns,
        rates=np.array([*rates, settings.p_flip_bit, settings.p_swap_instructions], float),
        block=new_block(max_lines, settings.points),
        holders=np.zeros(settings.registers, np.int64),
        effective=np.zeros(settings.max_instructions, np.int64),
    )


@lean_kernel
def create(programs: Programs, learner: int, stream: Bits) -> None:
    programs.lengths[learner] = 1 + below(stream, programs.instructions.shape[1])
    for at in range(programs.lengths[learner]):
        _randomise(programs, programs.instructions[learner, at], stream)
    translate(programs, learner)


@inline_kernel
def copy_program(programs: Programs, parent: int, child: int) -> None:
    programs.lengths[child] = programs.lengths[parent]
    programs.code_lengths[child] = programs.code_lengths[parent]
    for at in range(programs.lengths[parent]):
        _copy(programs.instructions[parent, at], programs.instructions[child, at])
    for line in range(programs.code_lengths[parent]):
        _copy(programs.code[parent, line], programs.code[child, line])


@inline_kernel
def draw_mutations(rates: Floats, stream: Bits) -> int:
    """Which of the four mutations fire, as a bit for each."""
    mutations = 0
    for bit in range(4):
        mutations |= (uniform(stream) < rates[bit]) << bit
    return mutations


@inline_kernel
def vary(programs: Programs, learner: int, mutations: int, stream: Bits) -> bool:
    """Mutate a program in place. False if its length allowed none of these mutations."""
    program, length = programs.instructions[learner], programs.lengths[learner]
    mutated = False
    if mutations & DELETE and length > 1:
        length, mutated = length - 1, True
        for at in range(below(stream, length + 1), length):
            _copy(program[at + 1], program[at])
    if mutations & INSERT and length < len(program):
        place = below(stream, length + 1)
        for at in range(length, place, -1):
            _copy(program[at - 1], program[at])
        _randomise(programs, program[place], stream)
        length, mutated = length + 1, True
    if mutations & FLIP:
        _flip_bit(programs, program[below(stream, length)], stream)
        mutated = True
    if mutations & SWAP and length > 1:
        i = below(stream, length)
        j = other_than(stream, length, i)
        for field in range(4):
            program[i, field], program[j, field] = program[j, field], program[i, field]
        mutated = True
    programs.lengths[learner] = length
    return mutated


@inline_kernel
def bid(programs: Programs, learner: int, store: Store, rows: Ints, out: Floats) -> None:
    run(programs.code[learner, : programs.code_lengths[learner]], store, rows, programs.block, out)


@inline_kernel
def bids_alike(programs: Programs, one: int, other: int) -> bool:
    """Whether two programs differ in introns alone."""
    if programs.code_lengths[one] != programs.code_lengths[other]:
        return False
    alike = True
    for line in range(programs.code_lengths[one]):
        for field in range(3):
            alike &= programs.code[one, line, field] == programs.code[other, line, field]
    return alike


def formula_of(programs: Programs, learner: int, leaf: Callable[[int], Column]) -> Formula:
    return to_formula(programs.code[learner, : programs.code_lengths[learner]], leaf)


class Program(NamedTuple):
    """A learner's instructions as text, a line for each."""

    whole: str
    effective: str  # without the introns


def program_of(
    programs: Programs, learner: int, functions: Sequence[Function], leaf: Callable[[int], Column]
) -> Program:
    lines = []
    instructions = programs.instructions[learner, : programs.lengths[learner]]
    for mode, opcode, destination, source in instructions.tolist():
        target, operand = f"R[{destination}]", f"R[{source % len(programs.holders)}]"
        if mode:
            column = leaf(source % programs.n_columns)
            operand = to_text(Formula((column,)))
            operand = operand if column.level is None else f"({operand})"
        name = functions[opcode].name
        if functions[opcode].arity == 1:
            lines.append(f"{target} = {name}({operand})")
        elif name.isidentifier() and name != "and":
            lines.append(f"{target} = {name}({target}, {operand})")
        else:
            lines.append(f"{target} = {target} {name} {operand}")
    effective = sorted(programs.effective[: find_effective(programs, learner)])
    return Program("\n".join(lines), "\n".join(lines[at] for at in effective))


@inline_kernel
def translate(programs: Programs, learner: int) -> None:
    """Write the effective instructions as code. Line 0 is the zero that registers start with."""
    code, holders, n_registers = programs.code[learner], programs.holders, len(programs.holders)
    n_effective = find_effective(programs, learner)
    for register in range(n_registers):
        holders[register] = 0
    _write(code[0], CONSTANT, 0, 0)
    line = 1
    for at in range(n_effective - 1, -1, -1):
        instruction = programs.instructions[learner, programs.effective[at]]
        opcode, destination = np.uint32(instruction[OPCODE]), instruction[DESTINATION]
        operand = holders[_wrapped(instruction[SOURCE], n_registers)]
        if instruction[MODE]:
            _write(code[line], COLUMN, _wrapped(instruction[SOURCE], programs.n_columns), 0)
            operand, line = line, line + 1
        arity, places = programs.arities[opcode], programs.places
        places[0] = holders[destination]
        places[np.uint32(arity - 1)] = operand
        for step in range(programs.n_lines[opcode]):
            fields = programs.functions[opcode, step]
            op, a, b = fields[0], fields[1], fields[2]
            if op != CONSTANT:
                a, b = places[np.uint32(a)], places[np.uint32(b)]
            _write(code[line], op, a, b)
            places[np.uint32(arity + step)], line = line, line + 1
        holders[destination] = line - 1
    programs.code_lengths[learner] = line


@inline_kernel
def find_effective(programs: Programs, learner: int) -> int:
    """List the instructions that can reach register 0, last first, and count them."""
    n_registers, count, live = len(programs.holders), 0, 1  # a bit for each register
    for at in range(programs.lengths[learner] - 1, -1, -1):
        # Arithmetic in place of branches, which a processor could not predict here.
        instruction = programs.instructions[learner, at]
        effective = live >> instruction[DESTINATION] & 1
        programs.effective[count] = at
        count += effective
        is_unary = programs.arities[np.uint32(instruction[OPCODE])] == 1
        live &= ~((effective & is_unary) << instruction[DESTINATION])
        live |= (effective & ~instruction[MODE]) << _wrapped(instruction[SOURCE], n_registers)
    return count


@inline_kernel
def _randomise(programs: Programs, instruction: Ints, stream: Bits) -> None:
    n_registers = len(programs.holders)
    instruction[MODE] = below(stream, 2)
    instruction[OPCODE] = below(stream, len(programs.arities))
    instruction[DESTINATION] = below(stream, n_registers)
    # Random bits would favour the first columns, unless their number were a power of two.
    sources = programs.n_columns if instruction[MODE] else 1 << programs.field_bits[SOURCE]
    instruction[SOURCE] = below(stream, sources)


@inline_kernel
def _flip_bit(programs: Programs, instruction: Ints, stream: Bits) -> None:
    field_bits = programs.field_bits
    bit, field = below(stream, field_bits[0] + field_bits[1] + field_bits[2] + field_bits[3]), 0
    while bit >= field_bits[field]:
        bit, field = bit - field_bits[field], field + 1
    instruction[field] ^= 1 << bit
    instruction[OPCODE] = _wrapped(instruction[OPCODE], len(programs.arities))
    instruction[DESTINATION] %= len(programs.holders)


@lean_kernel
def _wrapped(source: int, n: int) -> int:
    """source % n. Unsigned division is the quicker, and a power of two needs none."""
    if n & (n - 1) == 0:
        return source & (n - 1)
    return np.int64(np.uint32(source) % np.uint32(n))  # type: ignore[return-value]


@lean_kernel
def _copy(fields: Ints, to: Ints) -> None:
    to[0], to[1], to[2], to[3] = fields[0], fields[1], fields[2], fields[3]


@lean_kernel
def _write(line: Ints, op: int, a: int, b: int) -> None:
    line[0], line[1], line[2] = op, a, b
