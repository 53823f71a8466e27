"""The API's page, drawn from its OpenAPI document. FastAPI's own would load Swagger UI from the internet."""

import json
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse

from chatbot.web.pages import render

Schema = dict[str, Any]

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    required: bool
    description: str


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    tag: str
    description: str
    takes: list[Field]
    gives: str
    example: str | None

    @property
    def writes(self) -> bool:
        return self.method != "GET" and self.path != "/api/suggestions"


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    document = request.app.openapi()
    schemas = document["components"]["schemas"]
    operations = [
        _operation(method, path, operation, schemas)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    types = {name: _fields(schema) for name, schema in schemas.items()}
    return HTMLResponse(render("docs.html", "en", document=document, operations=operations, types=types))


def _operation(method: str, path: str, operation: Schema, schemas: Schema) -> Operation:
    takes = [
        Field(f"{each['name']} ({each['in']})", _type(each["schema"]), each["required"], each.get("description", ""))
        for each in operation.get("parameters", ())
    ]
    example = None
    if "requestBody" in operation:
        body = schemas.get(_content(operation["requestBody"]), {"properties": {}})
        takes += _fields(body)
        values = {name: field["examples"][0] for name, field in body["properties"].items() if "examples" in field}
        example = json.dumps(values, ensure_ascii=False)
    status, success = next(iter(operation["responses"].items()))
    gives = f"{status} {_content(success)}"
    return Operation(method.upper(), path, operation["tags"][0], operation["description"], takes, gives, example)


def _content(message: Schema) -> str:
    return _type(message["content"]["application/json"]["schema"]) if "content" in message else ""


def _fields(schema: Schema) -> list[Field]:
    return [
        Field(name, _type(field), name in schema.get("required", ()), field.get("description", ""))
        for name, field in schema["properties"].items()
    ]


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    return f"list of {_type(schema['items'])}" if "items" in schema else str(schema.get("type", "any"))
