"""TensorFlow's messages. GraphDef is complete, because its text form may name any field."""

from mo.formats.protobuf import Schema

_DATA_TYPES = """
    INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32
    BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2
    FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2
    FLOAT4_E2M1FN
"""
REF_OFFSET = 100  # DT_FLOAT_REF, the type of a TF1 variable, is DT_FLOAT + 100

_DATA_TYPE_ENUM = "enum DataType\n" + " ".join(
    f"DT_{name}={code} DT_{name}_REF={code + REF_OFFSET}"
    for code, name in enumerate(_DATA_TYPES.split())
)

_GRAPH = """
    message GraphDef
        1 node NodeDef[]
        2 library FunctionDefLibrary
        3 version int32
        4 versions VersionDef
        5 debug_info GraphDebugInfo
    message VersionDef
        1 producer int32
        2 min_consumer int32
        3 bad_consumers int32[]
    message NodeDef
        1 name string
        2 op string
        3 input string[]
        4 device string
        5 attr map<string,AttrValue>
        6 experimental_debug_info NodeDebugInfo
        7 experimental_type FullTypeDef
    message AttrValue
        1 list ListValue oneof:value
        2 s bytes oneof:value
        3 i int64 oneof:value
        4 f float oneof:value
        5 b bool oneof:value
        6 type DataType oneof:value
        7 shape TensorShapeProto oneof:value
        8 tensor TensorProto oneof:value
        9 placeholder string oneof:value
        10 func NameAttrList oneof:value
    message ListValue
        2 s bytes[]
        3 i int64[]
        4 f float[]
        5 b bool[]
        6 type DataType[]
        7 shape TensorShapeProto[]
        8 tensor TensorProto[]
        9 func NameAttrList[]
    message NameAttrList
        1 name string
        2 attr map<string,AttrValue>
    message TensorShapeProto
        2 dim Dim[]
        3 unknown_rank bool
    message Dim
        1 size int64
        2 name string
    message TensorProto
        1 dtype DataType
        2 tensor_shape TensorShapeProto
        3 version_number int32
        4 tensor_content bytes lifted
        5 float_val float[] lifted
        6 double_val double[] lifted
        7 int_val int32[]
        8 string_val bytes[]
        9 scomplex_val float[]
        10 int64_val int64[]
        11 bool_val bool[]
        12 dcomplex_val double[]
        13 half_val int32[]
        14 resource_handle_val ResourceHandleProto[]
        15 variant_val VariantTensorDataProto[]
        16 uint32_val uint32[]
        17 uint64_val uint64[]
        18 float8_val bytes
    message ResourceHandleProto
        1 device string
        2 container string
        3 name string
        4 hash_code uint64
        5 maybe_type_name string
        6 dtypes_and_shapes DtypeAndShape[]
    message DtypeAndShape
        1 dtype DataType
        2 shape TensorShapeProto
    message VariantTensorDataProto
        1 type_name string
        2 metadata bytes
        3 tensors TensorProto[]
"""

_FUNCTIONS = """
    message FunctionDefLibrary
        1 function FunctionDef[]
        2 gradient GradientDef[]
        3 registered_gradients RegisteredGradient[]
    message FunctionDef
        1 signature OpDef
        3 node_def NodeDef[]
        4 ret map<string,string>
        5 attr map<string,AttrValue>
        6 control_ret map<string,string>
        7 arg_attr map<uint32,ArgAttrs>
        8 resource_arg_unique_id map<uint32,uint32>
    message ArgAttrs
        1 attr map<string,AttrValue>
    message OpDef
        1 name string
        2 input_arg ArgDef[]
        3 output_arg ArgDef[]
        4 attr AttrDef[]
        5 summary string
        6 description string
        16 is_aggregate bool
        17 is_stateful bool
        18 is_commutative bool
        19 allows_uninitialized_input bool
        20 control_output string[]
        21 is_distributed_communication bool
    message ArgDef
        1 name string
        2 description string
        3 type DataType
        4 type_attr string
        5 number_attr string
        6 type_list_attr string
        7 handle_data DtypeAndShape[]
        16 is_ref bool
        17 experimental_full_type FullTypeDef
    message AttrDef
        1 name string
        2 type string
        3 default_value AttrValue
        4 description string
        5 has_minimum bool
        6 minimum int64
        7 allowed_values AttrValue
    message GradientDef
        1 function_name string
        2 gradient_func string
    message RegisteredGradient
        1 gradient_func string
        2 registered_op_type string
"""

_ANNOTATIONS = """
    message NodeDebugInfo
        1 original_node_names string[]
        2 original_func_names string[]
    message GraphDebugInfo
        1 files bytes[]
        2 traces map<string,StackTrace>
        4 frames_by_id map<fixed64,FileLineCol>
        5 name_to_trace_id map<string,fixed64>
        6 traces_by_id map<fixed64,StackTrace>
    message StackTrace
        1 file_line_cols FileLineCol[]
        2 frame_id fixed64[]
    message FileLineCol
        1 file_index int32
        2 line int32
        3 col int32
        4 func bytes
        5 code bytes
    message FullTypeDef
        1 type_id FullTypeId
        2 args FullTypeDef[]
        3 s string
        4 i int64
    enum FullTypeId
        TFT_UNSET=0 TFT_VAR=1 TFT_ANY=2 TFT_PRODUCT=3 TFT_NAMED=4 TFT_FOR_EACH=20 TFT_CALLABLE=100
        TFT_BOOL=200 TFT_UINT8=201 TFT_UINT16=202 TFT_UINT32=203 TFT_UINT64=204 TFT_INT8=205
        TFT_INT16=206 TFT_INT32=207 TFT_INT64=208 TFT_HALF=209 TFT_FLOAT=210 TFT_DOUBLE=211
        TFT_COMPLEX64=212 TFT_COMPLEX128=213 TFT_STRING=214 TFT_BFLOAT16=215 TFT_TENSOR=1000
        TFT_ARRAY=1001 TFT_OPTIONAL=1002 TFT_LITERAL=1003 TFT_ENCODED=1004 TFT_SHAPE_TENSOR=1005
        TFT_DATASET=10102 TFT_RAGGED=10103 TFT_ITERATOR=10104 TFT_MUTEX_LOCK=10202
        TFT_LEGACY_VARIANT=10203
"""

_SAVED_MODEL = """
    message SavedModel
        1 saved_model_schema_version int64
        2 meta_graphs MetaGraphDef[]
    message MetaGraphDef
        1 meta_info_def MetaInfoDef
        2 graph_def GraphDef
        5 signature_def map<string,SignatureDef>
    message MetaInfoDef
        4 tags string[]
    message SignatureDef
        1 inputs map<string,TensorInfo>
        2 outputs map<string,TensorInfo>
    message TensorInfo
        1 name string
        2 dtype DataType
        3 tensor_shape TensorShapeProto
    message BundleHeaderProto
        1 num_shards int32
        2 endianness int32
    message BundleEntryProto
        1 dtype DataType
        2 shape TensorShapeProto
        3 shard_id int32
        4 offset int64
        5 size int64
        7 slices bytes[]
"""

TF = Schema("TensorFlow", _DATA_TYPE_ENUM + _GRAPH + _FUNCTIONS + _ANNOTATIONS + _SAVED_MODEL)
