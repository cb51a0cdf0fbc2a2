"""What may be asked of Anthropic's messages. The names are those of its SDK's request types.

Left out are the tools that the provider runs, MCP servers, containers, files, and URLs that it would fetch.
"""

from gatebot.gateway.shapes import by_type, fields, list_of, text_or

BASE64_SOURCE = fields("data media_type")
TEXT = fields("text cache_control citations parsed_output")
IMAGE = fields("cache_control transformations", source=by_type({"base64": BASE64_SOURCE}))
DOCUMENT_SOURCE = by_type(
    {
        "base64": BASE64_SOURCE,
        "text": fields("data media_type"),
        "content": fields(content=text_or(list_of(by_type({"text": TEXT, "image": IMAGE})))),
    }
)
TEXTS = list_of(by_type({"text": TEXT}))
CONTENT_BLOCKS = {
    "text": TEXT,
    "image": IMAGE,
    "document": fields("cache_control citations context title", source=DOCUMENT_SOURCE),
    "search_result": fields("cache_control citations source title", content=TEXTS),  # the caller's own
}
BLOCK = by_type(
    {
        **CONTENT_BLOCKS,
        "thinking": fields("signature thinking"),
        "redacted_thinking": fields("data"),
        "tool_use": fields("id cache_control caller input name"),
        "tool_result": fields(
            "tool_use_id cache_control is_error status", content=text_or(list_of(by_type(CONTENT_BLOCKS)))
        ),
    }
)

# Anthropic defines these tools, and the caller runs them.
CALLER_RUN_TOOLS = (
    "bash_20250124",
    "memory_20250818",
    "text_editor_20250124",
    "text_editor_20250429",
    "text_editor_20250728",
)
TOOL = by_type(
    {
        "custom": fields(
            "name cache_control description eager_input_streaming input_examples input_schema strict"
        ),
        **dict.fromkeys(CALLER_RUN_TOOLS, fields("name cache_control input_examples max_characters strict")),
    },
    default="custom",
)

MESSAGES = fields(
    "model cache_control context_management inference_geo max_tokens metadata output_config output_format "
    "service_tier speed stop_sequences stream temperature thinking tool_choice top_k top_p",
    messages=list_of(fields("role", content=text_or(list_of(BLOCK)))),
    system=text_or(TEXTS),
    tools=list_of(TOOL),
)
