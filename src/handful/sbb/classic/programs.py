"""The paper's genome, a register program: create, vary, bid, freeze."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Bits, Floats, Ints
from handful.engine.compile import lean_kernel
from handful.engine.evaluator import COLUMN, ZERO, new_lines, run, to_formula
from handful.engine.store import Store
from handful.engine.streams import below, other_than, uniform
from handful.formula.formula import Column, Formula
from handful.formula.operators import Op
from handful.sbb.settings import ClassicTeamSettings

# An instruction's fields. The mode is 1 if the source is a column, and 0 if it is a register.
MODE, OPCODE, DESTINATION, SOURCE = range(4)
_OPCODES = 8
_FIRST_UNARY = int(Op.COS)


class Programs(NamedTuple):
    """A program for each learner, and its effective part as code for the block evaluator."""

    instructions: Ints  # (learners, max instructions, 4)
    lengths: Ints  # (learners,)
    code: Ints  # (learners, max lines, 3)
    code_lengths: Ints  # (learners,)
    field_bits: Ints  # (4,) the width of each field
    n_columns: int
    p_delete: float
    p_insert: float
    p_flip: float
    p_swap: float
    lines: Floats  # scratch for the evaluator
    holders: Ints  # scratch: the line that holds each register
    effective: Ints  # scratch: the places of the effective instructions


def new_programs(n_learners: int, n_columns: int, settings: ClassicTeamSettings) -> Programs:
    max_lines = 2 * settings.max_instructions + 1
    register_bits = (int(settings.registers) - 1).bit_length()
    return Programs(
        instructions=np.zeros((n_learners, settings.max_instructions, 4), np.int32),
        lengths=np.zeros(n_learners, np.int64),
        code=np.zeros((n_learners, max_lines, 3), np.int32),
        code_lengths=np.zeros(n_learners, np.int64),
        field_bits=np.array([1, 3, register_bits, max(6, (n_columns - 1).bit_length())]),
        n_columns=n_columns,
        p_delete=float(settings.p_delete_instruction),
        p_insert=float(settings.p_insert_instruction),
        p_flip=float(settings.p_flip_bit),
        p_swap=float(settings.p_swap_instructions),
        lines=new_lines(max_lines, settings.points),
        holders=np.zeros(settings.registers, np.int64),
        effective=np.zeros(settings.max_instructions, np.int64),
    )


@lean_kernel
def create(programs: Programs, learner: int, stream: Bits) -> None:
    programs.lengths[learner] = 1 + below(stream, programs.instructions.shape[1])
    for at in range(programs.lengths[learner]):
        _randomise(programs, programs.instructions[learner, at], stream)
    translate(programs, learner)


@lean_kernel
def vary(programs: Programs, parent: int, child: int, stream: Bits) -> bool:
    """Write a mutated copy of the parent's program. False if no mutation took place."""
    program, length = programs.instructions[child], programs.lengths[parent]
    for at in range(length):
        _copy(programs.instructions[parent, at], program[at])
    mutated = False
    if uniform(stream) < programs.p_delete and length > 1:
        length, mutated = length - 1, True
        for at in range(below(stream, length + 1), length):
            _copy(program[at + 1], program[at])
    if uniform(stream) < programs.p_insert and length < len(program):
        place = below(stream, length + 1)
        for at in range(length, place, -1):
            _copy(program[at - 1], program[at])
        _randomise(programs, program[place], stream)
        length, mutated = length + 1, True
    if uniform(stream) < programs.p_flip:
        _flip_bit(programs.field_bits, program[below(stream, length)], stream)
        mutated = True
    if uniform(stream) < programs.p_swap and length > 1:
        i = below(stream, length)
        j = other_than(stream, length, i)
        for field in range(4):
            program[i, field], program[j, field] = program[j, field], program[i, field]
        mutated = True
    programs.lengths[child] = length
    return mutated


@lean_kernel
def bid(programs: Programs, learner: int, store: Store, rows: Ints, out: Floats) -> None:
    length = programs.code_lengths[learner]
    run(programs.code[learner, :length], store, rows, programs.lines)
    for i in range(len(rows)):
        out[i] = programs.lines[length - 1, i]


@lean_kernel
def bids_alike(programs: Programs, one: int, other: int) -> bool:
    """Whether two programs differ in introns alone."""
    alike = programs.code_lengths[one] == programs.code_lengths[other]
    for line in range(programs.code_lengths[one]):
        for field in range(3):
            alike &= programs.code[one, line, field] == programs.code[other, line, field]
    return alike


def freeze(programs: Programs, learner: int, leaf: Callable[[int], Column]) -> Formula:
    return to_formula(programs.code[learner, : programs.code_lengths[learner]], leaf)


@lean_kernel
def translate(programs: Programs, learner: int) -> None:
    """Write the effective instructions as code. Line 0 is the zero that registers start with."""
    code, holders, n_registers = programs.code[learner], programs.holders, len(programs.holders)
    n_effective = find_effective(programs, learner)
    for register in range(n_registers):
        holders[register] = 0
    _write(code[0], ZERO, 0, 0)
    line = 1
    for at in range(n_effective - 1, -1, -1):
        instruction = programs.instructions[learner, programs.effective[at]]
        op, destination = instruction[OPCODE], instruction[DESTINATION] % n_registers
        operand = holders[instruction[SOURCE] % n_registers]
        if instruction[MODE]:
            _write(code[line], COLUMN, instruction[SOURCE] % programs.n_columns, 0)
            operand, line = line, line + 1
        _write(code[line], op, operand if op >= _FIRST_UNARY else holders[destination], operand)
        holders[destination], line = line, line + 1
    programs.code_lengths[learner] = line


@lean_kernel
def find_effective(programs: Programs, learner: int) -> int:
    """List the instructions that can reach register 0, last first, and count them."""
    n_registers, count, live = len(programs.holders), 0, 1  # a bit for each register
    for at in range(programs.lengths[learner] - 1, -1, -1):
        instruction = programs.instructions[learner, at]
        destination = 1 << instruction[DESTINATION] % n_registers
        if live & destination:
            programs.effective[count] = at
            count += 1
            if instruction[OPCODE] >= _FIRST_UNARY:
                live &= ~destination
            if not instruction[MODE]:
                live |= 1 << instruction[SOURCE] % n_registers
    return count


@lean_kernel
def _randomise(programs: Programs, instruction: Ints, stream: Bits) -> None:
    n_registers = len(programs.holders)
    instruction[MODE] = below(stream, 2)
    instruction[OPCODE] = below(stream, _OPCODES)
    instruction[DESTINATION] = below(stream, n_registers)
    # Random bits would favour the first columns, unless their number were a power of two.
    sources = programs.n_columns if instruction[MODE] else 1 << programs.field_bits[SOURCE]
    instruction[SOURCE] = below(stream, sources)


@lean_kernel
def _flip_bit(field_bits: Ints, instruction: Ints, stream: Bits) -> None:
    bit, field = below(stream, field_bits[0] + field_bits[1] + field_bits[2] + field_bits[3]), 0
    while bit >= field_bits[field]:
        bit, field = bit - field_bits[field], field + 1
    instruction[field] ^= 1 << bit


@lean_kernel
def _copy(instruction: Ints, to: Ints) -> None:
    for field in range(4):
        to[field] = instruction[field]


@lean_kernel
def _write(line: Ints, op: int, a: int, b: int) -> None:
    line[0], line[1], line[2] = op, a, b
