"""What each name in cuda_abi.h and cupti_abi.h stands for in NVIDIA's headers."""

from typing import Dict, List, NamedTuple

CONSTANTS = {
    "GPUI_CU_SUCCESS": "CUDA_SUCCESS",
    "GPUI_CU_NOT_FOUND": "CUDA_ERROR_NOT_FOUND",
    "GPUI_CU_NOT_READY": "CUDA_ERROR_NOT_READY",
    "GPUI_CU_MEMORY_HOST": "CU_MEMORYTYPE_HOST",
    "GPUI_CU_MEMORY_DEVICE": "CU_MEMORYTYPE_DEVICE",
    "GPUI_CU_MEMORY_ARRAY": "CU_MEMORYTYPE_ARRAY",
    "GPUI_CU_MEMORY_UNIFIED": "CU_MEMORYTYPE_UNIFIED",
    "GPUI_CU_POINTER_MEMORY_TYPE": "CU_POINTER_ATTRIBUTE_MEMORY_TYPE",
    "GPUI_CU_POINTER_IS_MANAGED": "CU_POINTER_ATTRIBUTE_IS_MANAGED",
    "GPUI_CU_OPERAND_POINTER": "CU_MEMCPY_OPERAND_TYPE_POINTER",
    "GPUI_CUPTI_SUCCESS": "CUPTI_SUCCESS",
    "GPUI_CUPTI_DRIVER_DOMAIN": "CUPTI_CB_DOMAIN_DRIVER_API",
    "GPUI_CUPTI_API_ENTER": "CUPTI_API_ENTER",
    "GPUI_CUPTI_FLUSH_FORCED": "CUPTI_ACTIVITY_FLAG_FLUSH_FORCED",
    "GPUI_CUPTI_MEMCPY": "CUPTI_ACTIVITY_KIND_MEMCPY",
    "GPUI_CUPTI_MEMSET": "CUPTI_ACTIVITY_KIND_MEMSET",
    "GPUI_CUPTI_CONCURRENT_KERNEL": "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",
    "GPUI_CUPTI_PEER_MEMCPY": "CUPTI_ACTIVITY_KIND_MEMCPY2",
    "GPUI_CUPTI_GRAPH_TRACE": "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
    "GPUI_CUPTI_PAGEABLE": "CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE",
    "GPUI_CUPTI_PINNED": "CUPTI_ACTIVITY_MEMORY_KIND_PINNED",
    "GPUI_CUPTI_DEVICE": "CUPTI_ACTIVITY_MEMORY_KIND_DEVICE",
    "GPUI_CUPTI_ARRAY": "CUPTI_ACTIVITY_MEMORY_KIND_ARRAY",
    "GPUI_CUPTI_MANAGED": "CUPTI_ACTIVITY_MEMORY_KIND_MANAGED",
    "GPUI_CUPTI_DEVICE_STATIC": "CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC",
    "GPUI_CUPTI_MANAGED_STATIC": "CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC",
}

# Names that older toolkits lack, with the CUDA_VERSION that brought them.
SINCE = {
    "CU_MEMCPY_OPERAND_TYPE_POINTER": 12080,
    "CUDA_MEMCPY3D_BATCH_OP": 12080,
}


class Layout(NamedTuple):
    ours: str
    theirs: List[str]  # every version of the record
    fields: Dict[str, str]
    whole: bool = False  # ours is not just the leading fields, so the sizes are equal


def elements(array: str, names: str) -> Dict[str, str]:
    return {f"{array}[{i}]": name for i, name in enumerate(names.split())}


def both_sides(fields: Dict[str, str]) -> Dict[str, str]:
    """The fields of a copy's source and destination; {} is NVIDIA's src or dst."""
    return {
        f"{side}.{ours}": theirs.format(short)
        for side, short in [("source", "src"), ("destination", "dst")]
        for ours, theirs in fields.items()
    }


SHAPE = "gridDimX gridDimY gridDimZ blockDimX blockDimY blockDimZ sharedMemBytes"
LOCATION = {
    "location.memory_type": "{}MemoryType",
    "location.host": "{}Host",
    "location.device": "{}Device",
    "location.array": "{}Array",
    "pitch": "{}Pitch",
}
COPY_2D = {
    **both_sides({**elements("origin", "{}XInBytes {}Y"), **LOCATION}),
    "width_bytes": "WidthInBytes",
    "height": "Height",
}
COPY_3D = {
    **COPY_2D,
    **both_sides({"origin[2]": "{}Z", "origin[3]": "{}LOD", "height": "{}Height"}),
    "depth": "Depth",
}
WORK = {
    "kind": "kind",
    "start_ns": "start",
    "end_ns": "end",
    "device": "deviceId",
    "context": "contextId",
    "stream": "streamId",
    "correlation": "correlationId",
}
COPY = {
    **WORK,
    "direction": "copyKind",
    "source": "srcKind",
    "destination": "dstKind",
    "flags": "flags",
    "bytes": "bytes",
}

LAYOUTS = [
    Layout("gpui_cu_launch_config", ["CUlaunchConfig"], {
        **elements("shape", SHAPE),
        "stream": "hStream",
    }),
    Layout("gpui_cu_launch_params", ["CUDA_LAUNCH_PARAMS"], {
        "function": "function",
        **elements("config.shape", SHAPE),
        "config.stream": "hStream",
        "parameters": "kernelParams",
    }, whole=True),
    Layout("gpui_cu_copy_2d", ["CUDA_MEMCPY2D"], COPY_2D, whole=True),
    Layout("gpui_cu_copy_3d", ["CUDA_MEMCPY3D"], COPY_3D, whole=True),
    Layout("gpui_cu_copy_3d", ["CUDA_MEMCPY3D_PEER"], {
        **COPY_3D,
        **both_sides({"context": "{}Context"}),
    }, whole=True),
    Layout("gpui_cu_operands_3d", ["CUDA_MEMCPY3D_BATCH_OP"], {
        **both_sides({
            "type": "{}.type",
            "pointer": "{}.op.ptr.ptr",
            **elements("layout", "{}.op.ptr.rowLength {}.op.ptr.layerHeight {}.op.ptr.locHint"),
        }),
        **elements("extent", "extent.width extent.height extent.depth"),
        "access_order": "srcAccessOrder",
        "flags": "flags",
    }, whole=True),
    Layout("gpui_cupti_kernel", [f"CUpti_ActivityKernel{n}" for n in (8, 9, 10, 11)], {
        **WORK,
        "configuration[1]": "partitionedGlobalCacheRequested",
        "configuration[2]": "partitionedGlobalCacheExecuted",
        "completed_ns": "completed",
        **elements("grid_and_block", "gridX gridY gridZ blockX blockY blockZ"),
        **elements(
            "memory_sizes",
            "staticSharedMemory dynamicSharedMemory localMemoryPerThread localMemoryTotal",
        ),
        "grid_id": "gridId",
        "name": "name",
    }),
    Layout("gpui_cupti_transfer", ["CUpti_ActivityMemcpy5", "CUpti_ActivityMemcpy6"], COPY),
    Layout("gpui_cupti_transfer", ["CUpti_ActivityMemset4"], {**WORK, "bytes": "bytes"}),
    Layout("gpui_cupti_transfer", ["CUpti_ActivityMemcpyPtoP4"], {
        **COPY,
        "correlation": "srcDeviceId",
        **elements("peers", "srcContextId dstDeviceId dstContextId"),
        "peer_correlation": "correlationId",
    }),
    Layout("gpui_cupti_graph", ["CUpti_ActivityGraphTrace", "CUpti_ActivityGraphTrace2"], {
        **WORK,
        "graph": "graphId",
    }),
    Layout("gpui_cupti_callback", ["CUpti_CallbackData"], {
        "site": "callbackSite",
        "function_name": "functionName",
        "parameters": "functionParams",
        "return_value": "functionReturnValue",
        "symbol_name": "symbolName",
        "context": "context",
        "context_id": "contextUid",
        "user_data": "correlationData",
        "correlation": "correlationId",
    }),
]
