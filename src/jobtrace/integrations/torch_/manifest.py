from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "torch",
    # Not `torch` itself, since `torch.distributed` has taken its functions from the second by then.
    imports={"torch.utils.data.dataloader": ".loaders", "torch.distributed.distributed_c10d": ".ranks"},
    plumbing=["torch.distributed.elastic.", "torch.utils.data._utils.pin_memory", "torch.utils.data._utils.worker"],
    debug_aids={"autograd's anomaly detection": "torch.is_anomaly_enabled"},
    tested=[Library("torch", "2.13", ["torch", "torch.nn.parallel.distributed"])],
    rules=[".reading.advice"],
    hot_calls={
        ("torch.tensor", "torch.as_tensor"): (
            "If that is given a list, it converts one number at a time: stack the arrays first, or use torch.stack."
        ),
        ("torch._lazy_init",): "That starts CUDA, which each new process does once: use fewer processes, or keep them.",
        ("torch.save",): "Save less often, or only what has changed, or from another thread.",
        ("torch.empty_cache", "*cuda.empty_cache"): "The memory has to be allocated again afterwards: remove the call.",
    },
)
