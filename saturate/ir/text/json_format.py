"""One program as a JSON record."""

import graphlib
import math
import reprlib
from collections.abc import Mapping
from typing import Any

from saturate.errors import InputError, SaturateError, unknown
from saturate.ir.expr import Expr, const, from_bits, make, node_of, postorder, var
from saturate.ir.opaque import any_operator
from saturate.ir.opcode import opcode
from saturate.ir.operators import Operator, operator
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.promotion import IS_PROMOTING, peers
from saturate.ir.text.json_text import decode
from saturate.ir.types import DType, dtype

FORMAT_VERSION = 1
MAX_NODES = 1_000_000

_ON_FLOATS = {"div": "approx_div", "sqrt": "approx_sqrt", "ieee_div": "div", "ieee_sqrt": "sqrt"}
"""The float operators whose names in JSON differ. There, `div` and `sqrt` are the approximations."""
_JSON_NAMES = {operator: name for name, operator in _ON_FLOATS.items()}
_KINDS = {str: "a string", list: "a list", int: "an integer"}


class RecordError(InputError):
    """A fault in a record. `path` holds the keys that lead to it, which give its line in a file."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path


def from_json(record: Mapping[str, Any] | str) -> Program:
    """The program in a JSON record, given as a dict or as text."""
    fields = _object(decode(record) if isinstance(record, str) else record, "a program")
    _check_version(fields.get("version", 1))
    name = _field(fields, "name", str, "program")
    inputs, nodes = _field(fields, "inputs", list), _field(fields, "nodes", list, [])
    if len(inputs) + len(nodes) > MAX_NODES:
        raise InputError(f"the program has more than {MAX_NODES:,} inputs and nodes")
    values: dict[str, Expr] = {}
    for key, role, label, items in ("inputs", "input", "name", inputs), ("nodes", "node", "id", nodes):
        for number, item in enumerate(items):
            id_ = None
            try:
                id_ = _field(_object(item, "it"), label, str)
                if id_ in values:
                    raise InputError(
                        f"an earlier {'input' if values[id_].name == id_ else 'node'} has this name"
                    )
                values[id_] = _input(item) if role == "input" else _node(item, values, nodes)
            except SaturateError as error:
                place = f"{key}[{number}]" if id_ is None else f"{role} {id_!r}"
                raise RecordError(f"{place}: {error}", (key, number)) from None
    outputs = _field(fields, "outputs", list)
    for number, output in enumerate(outputs):
        if not isinstance(output, str) or output not in values:
            raise RecordError(_unknown_name("output", output, values), ("outputs", number))
    return Program([values[id_] for id_ in outputs], [values[item["name"]] for item in inputs], name)


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"'version' must be a positive integer, not {reprlib.repr(version)}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the program is in format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade saturate"
        )


def _object(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, dict | Mapping):
        raise InputError(f"{what} must be a JSON object, not {reprlib.repr(value)}")
    return value


def _field(fields: Mapping[str, Any], key: str, kind: type, default: object = None) -> Any:
    value = fields.get(key, default)
    if isinstance(value, kind) or (kind is list and isinstance(value, tuple)):
        return value
    if key not in fields:
        raise InputError(f"the key {key!r} is missing")
    raise InputError(f"{key!r} must be {_KINDS[kind]}, not {reprlib.repr(value)}")


def _input(fields: Mapping[str, Any]) -> Expr:
    type_, bounds = dtype(_field(fields, "type", str)), fields.get("range")
    if type_.is_integer and isinstance(bounds, list):
        bounds = [_number(bound, type_) for bound in bounds]
    return var(fields["name"], type_, bounds)


def _node(fields: Mapping[str, Any], values: dict[str, Expr], nodes: list[Any]) -> Expr:
    name = _field(fields, "op", str)
    if name == "const":
        return _constant(fields, dtype(_field(fields, "type", str)))
    type_ = dtype(fields["type"]) if "type" in fields else None
    if name == "var":
        raise InputError("a variable belongs in 'inputs'")
    listed = fields.get("args")
    entry = operator_named(
        name, len(listed) if isinstance(listed, list | tuple) else 1, fields.get("function")
    )
    ids = _field(fields, "args", list)
    try:
        args = [values[id_] for id_ in ids]
    except (KeyError, TypeError):
        raise InputError(_why_missing(ids, values, nodes)) from None
    if name == "div" and not any(arg.type.is_float for arg in args):
        entry = operator(name)
    if IS_PROMOTING.get() and len(peers(entry)) > 1:  # the stated type may be from before the promotion
        return node_of(entry, args, lanes=type_.lanes if type_ and name == "ramp" else 1)
    op = opcode(entry, tuple([arg.type for arg in args]), type_)
    return args[0] if op.operator.converts and op.operands == (type_,) else make(op, *args)


def operator_named(name: object, arity: int, function: object) -> Operator:
    """The operator that a node's `op` stands for on floats. On integers only `div` differs."""
    return any_operator(_ON_FLOATS.get(name, name) if isinstance(name, str) else name, arity, function)


def _constant(fields: Mapping[str, Any], type_: DType) -> Expr:
    if "value" not in fields:
        raise InputError("the key 'value' is missing")
    value = _number(fields["value"], type_)
    if value != value and "bits" in fields:
        payload = from_bits(type_.unsigned.encode(_field(fields, "bits", int)), type_)
        if payload.value == payload.value:
            raise InputError("'bits' is not the bit pattern of a NaN")
        return payload
    return const(value, type_)


def _number(value: Any, type_: DType) -> Any:
    """Other programs write integers as 28.0 or as strings, and JSON has no hexadecimal and no infinity."""
    if isinstance(value, str):
        try:
            return float(value) if type_.is_float else int(value, 0)
        except ValueError:
            raise InputError(f"{reprlib.repr(value)} is not a number of type {type_}") from None
    if isinstance(value, float) and not type_.is_float:
        if not (value.is_integer() and abs(value) < 2**53):
            raise InputError(f"{type_} needs an integer, not {value}")
        return int(value)
    return value


def _why_missing(operands: list[Any], values: dict[str, Expr], nodes: list[Any]) -> str:
    missing = next(id_ for id_ in operands if not isinstance(id_, str) or id_ not in values)
    named = {n["id"]: n.get("args") for n in nodes if isinstance(n, Mapping) and isinstance(n.get("id"), str)}
    if not isinstance(missing, str) or missing not in named:
        return _unknown_name("operand", missing, values)
    lists = {id_: args for id_, args in named.items() if isinstance(args, list | tuple) and id_ not in values}
    try:
        graphlib.TopologicalSorter(
            {k: [x for x in v if isinstance(x, str)] for k, v in lists.items()}
        ).prepare()
    except graphlib.CycleError as error:
        return cycle_message(error.args[1])
    return f"its operand {missing!r} comes after it; nodes must follow their operands"


def cycle_message(cycle: list[Any]) -> str:
    """`cycle` ends where it begins."""
    names = list(map(repr, cycle))
    return "there is a cycle: " + " -> ".join(names if len(names) <= 8 else [*names[:6], "...", names[-1]])


def _unknown_name(what: str, name: object, values: dict[str, Expr]) -> str:
    if not isinstance(name, str):
        return f"an {what} must be the name of an input or a node, not {reprlib.repr(name)}"
    return unknown(what, name, values)


def to_json(program: ProgramLike) -> dict[str, Any]:
    """The program as a record that `json.dumps` takes and `from_json` reads back."""
    program = as_program(program)
    ids = {variable: str(variable.name) for variable in program.inputs}
    taken, nodes = set(ids.values()), list[dict[str, Any]]()
    for node in postorder(program.outputs, set(ids)):
        id_ = f"{'t' if node.args else 'c'}{len(nodes)}"
        while id_ in taken:
            id_ += "_"
        ids[node] = id_
        content = {"args": [ids[arg] for arg in node.args]} if node.args else _constant_fields(node)
        callee = {"function": node.op.function} if node.op.function else {}
        name = _JSON_NAMES.get(node.op.name, node.op.name) if node.type.is_float else node.op.name
        nodes.append({"id": id_, "op": name, **callee, "type": node.type.name, **content})
    inputs = [
        {"name": x.name, "type": x.type.name, **({"range": list(x.range)} if x.range else {})}
        for x in program.inputs
    ]
    outputs = [ids[output] for output in program.outputs]
    return {
        "name": program.name,
        "version": FORMAT_VERSION,
        "inputs": inputs,
        "nodes": nodes,
        "outputs": outputs,
    }


def _constant_fields(node: Expr) -> dict[str, Any]:
    value = node.value
    if not isinstance(value, float) or math.isfinite(value):
        return {"value": value}
    return {"value": str(value)} | ({} if node.type.encode(value) == node.bits else {"bits": node.bits})
