"""What the back ends that run a `transformers` pipeline share."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from framekeep.inspect_tools.toolbox.capability import Backend, Unavailable, need
from framekeep.shared.files import expanded


class Pipeline(Backend):
    """A back end on a `transformers` model. It has no default, so nothing is fetched unasked."""

    advice: str
    """A setting that names a suitable model."""

    class Options(BaseModel):
        model: str = ""
        device: str | None = None

    def check(self) -> None:
        need("torch", "torch", "transformers")
        if not self.options.model:
            raise Unavailable(f"Name a model on Hugging Face, or a folder: --set {self.advice}")
        if not (Path(self._model) / "config.json").is_file():
            self._check_hub()

    def task(self, config: Any) -> str:
        """The kind of pipeline for a model with this configuration."""
        raise NotImplementedError

    @cached_property
    def pipeline(self) -> Any:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config = transformers.AutoConfig.from_pretrained(self._model, trust_remote_code=False)
        return transformers.pipeline(self.task(config), self._model, device=self.options.device)

    @property
    def _model(self) -> str:
        name: str = self.options.model
        return str(expanded(name)) if name.startswith("~") else name

    def _check_hub(self) -> None:
        import huggingface_hub

        try:
            if not isinstance(
                huggingface_hub.try_to_load_from_cache(self._model, "config.json"), str
            ):
                huggingface_hub.hf_hub_download(self._model, "config.json")
        except Exception as error:
            raise Unavailable(
                f"{self._model} is no model's folder, and cannot be had from Hugging Face "
                f"({type(error).__name__}). Check the name, as in --set {self.advice}"
            ) from error
