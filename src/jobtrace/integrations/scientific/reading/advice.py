"""Names the setting for a library's threads, where OMP_NUM_THREADS and its like may do nothing."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule

_SETTINGS = {
    "cv2": "Call cv2.setNumThreads({})",
    "lightgbm": "Give LightGBM n_jobs={}",
    "numba": "Set NUMBA_NUM_THREADS to {}",
    "onnxruntime": "Set intra_op_num_threads to {} in the session's options",
    "polars": "Set POLARS_MAX_THREADS to {} before polars loads",
    "pyarrow": "Call pyarrow.set_cpu_count({})",
    "tokenizers": "Set RAYON_NUM_THREADS to {}",
    "torch": "Call torch.set_num_threads({0}) in each process, or remove any such call and set OMP_NUM_THREADS to {0}",
    "xgboost": "Give XGBoost n_jobs={}",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    setting = _SETTINGS.get(finding.details.get("library", "")) if finding.cause == "oversubscription" else None
    for remedy in finding.remedies:
        if setting and remedy.id == "fewer_threads":
            finding.reword(remedy.id, setting.format(remedy.change["threads"]))


RULE = Rule("scientific", advise=advise)
