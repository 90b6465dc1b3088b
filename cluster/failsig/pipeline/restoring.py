"""`restore`: brings back what the last nightly run kept as a CI artifact."""

from pathlib import PurePosixPath

from failsig.errors import FailsigError, InputError
from failsig.providers.interface import Files, Provider
from failsig.store import Store
from failsig.support.atomic_files import replacing


def restore(provider: Provider, store: Store, model_only: bool) -> bool:
    if store.path.exists():
        raise InputError(f"{store.folder} holds a store already; restore into another folder with --store")
    needed = store.model_path if model_only else store.path

    def keep(files: Files) -> None:
        by_name = {PurePosixPath(name).name: content for name, content in files.items()}
        if needed.name not in by_name:
            raise FailsigError(f"the last nightly run's artifact holds no {needed.name}")
        # The store comes last, so that a download that breaks off leaves none.
        for path in (needed,) if model_only else (store.model_path, store.report_path, store.digest_path, needed):
            if path.name in by_name:
                with replacing(path) as draft, draft.open("wb") as file:
                    file.writelines(by_name[path.name])

    return provider.last_night(model_only, keep)
