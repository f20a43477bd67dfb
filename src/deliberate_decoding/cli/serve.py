"""`deliberate serve`: the OpenAI-compatible server."""

import click

from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.options import COUNT, ModelChoice, model_options
from deliberate_decoding.deliberate_decoder import default_model


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--api-key", envvar="DELIBERATE_API_KEY", show_envvar=True, help="Require this key of clients.")
@click.option(
    "--max-requests", type=COUNT, default=128, show_default=True, help="Open at once; more get a 429."
)
@model_options
def serve(host: str, port: int, api_key: str | None, max_requests: int, choice: ModelChoice) -> None:
    """Serve /v1/chat/completions over a local model or another server, with a page at /."""
    with needs_extra("server"):
        import uvicorn

        from deliberate_decoding.server.app import create_app

    decoder = choice.load()
    name = getattr(decoder.scheduler.backend, "model_name", None) or choice.model or default_model()
    uvicorn.run(create_app(decoder, name, api_key, max_requests), host=host, port=port)
