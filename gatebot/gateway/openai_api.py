"""What may be asked of OpenAI's chat, responses and embeddings. The names are those of its SDK's request types.

Left out are the tools that the provider runs, URLs that it would fetch, and all that is stored there.
"""

from gatebot.gateway.shapes import (
    by_type,
    data_url,
    fields,
    inline_data,
    list_of,
    no_objects,
    only_false,
    requiring,
    text_or,
)

COMMON_SETTINGS = (
    "model metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_retention "
    "safety_identifier service_tier stream temperature top_logprobs top_p user"
)
PROMPT_CACHE_OPTIONS = fields("mode prewarm ttl")  # without the id of an earlier response
# Without `experimental`, which keeps a turn open at the provider. The last three are OpenRouter's.
REASONING = fields("context effort generate_summary mode summary enabled exclude max_tokens")
# Sampling settings of the servers that copy this API, such as llama.cpp and vLLM.
COMPATIBLE_SETTINGS = "chat_template_kwargs min_p repeat_penalty repetition_penalty top_k"
STREAM_OPTIONS = fields("include_obfuscation include_usage")

CHAT_PART = by_type(
    {
        "text": fields("text cache_control prompt_cache_breakpoint"),
        "refusal": fields("refusal"),
        "image_url": fields("prompt_cache_breakpoint", image_url=fields("detail", url=data_url)),
        "input_audio": fields("prompt_cache_breakpoint", input_audio=fields("format", data=inline_data)),
        "file": fields("prompt_cache_breakpoint", file=fields("filename", file_data=inline_data)),
    }
)
CHAT_MESSAGE = fields(
    "role name annotations function_call parsed reasoning reasoning_content refusal tool_call_id tool_calls",
    content=text_or(list_of(CHAT_PART)),
)
CHAT = fields(
    f"{COMMON_SETTINGS} {COMPATIBLE_SETTINGS} audio frequency_penalty function_call functions logit_bias logprobs "
    "max_completion_tokens max_tokens modalities n prediction presence_penalty reasoning_effort response_format "
    "seed stop tool_choice verbosity",
    messages=list_of(CHAT_MESSAGE),
    tools=list_of(by_type({"function": fields("function"), "custom": fields("custom")})),
    prompt_cache_options=PROMPT_CACHE_OPTIONS,
    reasoning=REASONING,
    store=only_false,
    stream_options=STREAM_OPTIONS,
)

RESPONSE_PART = by_type(
    {
        "input_text": fields("text prompt_cache_breakpoint"),
        "output_text": fields("text annotations logprobs parsed"),
        "refusal": fields("refusal"),
        "input_image": fields("detail prompt_cache_breakpoint", image_url=data_url),
        "input_file": fields("detail filename prompt_cache_breakpoint", file_data=inline_data),
    }
)
RESPONSE_CONTENT = text_or(list_of(RESPONSE_PART))
CALL_FIELDS = "id async call_id caller name namespace status"
RESPONSE_ITEM = by_type(
    {
        # With an id alone, it would stand for a stored item.
        "message": requiring("role", fields("id phase role status", content=RESPONSE_CONTENT)),
        "reasoning": fields("id content encrypted_content status summary"),
        "function_call": fields(f"{CALL_FIELDS} arguments parsed_arguments"),
        "function_call_output": fields(CALL_FIELDS, output=RESPONSE_CONTENT),
        "custom_tool_call": fields(f"{CALL_FIELDS} input"),
        "custom_tool_call_output": fields(CALL_FIELDS, output=RESPONSE_CONTENT),
    },
    default="message",
)
RESPONSE_TOOL = by_type(
    {
        "function": fields("name async description output_schema parameters strict"),
        "custom": fields("name description format"),
    }
)
TOOL_CHOICE = by_type(
    {
        "function": fields("name"),
        "custom": fields("name"),
        "allowed_tools": fields("mode", tools=list_of(RESPONSE_TOOL)),
    }
)
RESPONSES = fields(
    f"{COMMON_SETTINGS} include max_output_tokens max_tool_calls text truncation",
    input=text_or(list_of(RESPONSE_ITEM)),
    instructions=text_or(list_of(RESPONSE_ITEM)),
    tools=list_of(RESPONSE_TOOL),
    tool_choice=text_or(TOOL_CHOICE),
    prompt_cache_options=PROMPT_CACHE_OPTIONS,
    reasoning=REASONING,
    background=only_false,
    store=only_false,
    stream_options=STREAM_OPTIONS,
)

EMBEDDINGS = fields("model dimensions encoding_format user", input=no_objects)
