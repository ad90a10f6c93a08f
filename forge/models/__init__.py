"""Chat models by name. Each provider is imported only when it is asked for."""

from langchain_core.language_models import BaseChatModel

from forge.errors import ModelError
from forge.requirements import require_ollama

DEFAULT_MODEL = "qwen2.5-coder:7b"
SCRIPTED = "scripted"

# Ollama's names have a colon too, so only these prefixes go to LangChain's factory.
PROVIDERS = frozenset(
    {"anthropic", "anthropic_bedrock", "azure_ai", "azure_openai", "baseten", "bedrock", "bedrock_converse"}
    | {"bedrock_mantle_anthropic", "bedrock_mantle_openai", "cohere", "deepseek", "fireworks"}
    | {"google_anthropic_vertex", "google_genai", "google_vertexai", "groq", "huggingface", "ibm", "langsmith"}
    | {"litellm", "meta", "mistralai", "nvidia", "openai", "openrouter", "perplexity", "together", "upstage", "xai"}
)

# Ollama's own default is a few thousand tokens, beyond which it cuts the prompt without a word.
OLLAMA_CONTEXT_TOKENS = 32_768
OLLAMA_ANSWER_TOKENS = 4096


def get_model(name: str = DEFAULT_MODEL) -> BaseChatModel:
    if local_name := ollama_name(name):
        require_ollama(name)
        from langchain_ollama import ChatOllama

        return ChatOllama(
            model=local_name, temperature=0.2, num_ctx=OLLAMA_CONTEXT_TOKENS, num_predict=OLLAMA_ANSWER_TOKENS
        )
    if name == SCRIPTED:
        from forge.models.scripted import ScriptedModel

        return ScriptedModel()
    try:
        from langchain.chat_models import init_chat_model
    except ImportError as error:
        raise ModelError(
            f"The model {name} needs an extra. In forge-explorer's folder, run: pip install '.[providers]'."
        ) from error
    return init_chat_model(name)


def ollama_name(name: str) -> str | None:
    """What Ollama calls this model, or None if it is not one of Ollama's."""
    return None if name == SCRIPTED or name.partition(":")[0] in PROVIDERS else name.removeprefix("ollama:")
