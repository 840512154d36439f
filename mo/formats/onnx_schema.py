"""ONNX's messages, so that reading and writing a model needs no `import onnx`."""

from mo.formats.protobuf import Schema
from mo.ir import DType

#: TensorProto.DataType, for the types that the IR has too.
ELEMENT_TYPES = {
    1: DType.f32,
    2: DType.u8,
    3: DType.i8,
    4: DType.u16,
    5: DType.i16,
    6: DType.i32,
    7: DType.i64,
    9: DType.boolean,
    10: DType.f16,
    11: DType.f64,
    12: DType.u32,
    13: DType.u64,
    16: DType.bf16,
    17: DType.f8e4m3,
    19: DType.f8e5m2,
    21: DType.u4,
    22: DType.i4,
    23: DType.f4e2m1,
    24: DType.f8e8m0,
    25: DType.u2,
}

# Doc strings are bytes: they quote stack traces in any encoding, and must not spoil a model.
ONNX = Schema(
    "ONNX",
    """
    message ModelProto
        1 ir_version int64
        2 producer_name string
        3 producer_version string
        4 domain string
        5 model_version int64
        6 doc_string bytes
        7 graph GraphProto
        8 opset_import OperatorSetIdProto[]
        14 metadata_props StringStringEntryProto[]
        25 functions FunctionProto[]
    message OperatorSetIdProto
        1 domain string
        2 version int64
    message StringStringEntryProto
        1 key string
        2 value string
    message GraphProto
        1 node NodeProto[]
        2 name string
        5 initializer TensorProto[]
        10 doc_string bytes
        11 input ValueInfoProto[]
        12 output ValueInfoProto[]
        13 value_info ValueInfoProto[]
        15 sparse_initializer SparseTensorProto[]
    message FunctionProto
        1 name string
        4 input string[]
        5 output string[]
        6 attribute string[]
        7 node NodeProto[]
        8 doc_string bytes
        9 opset_import OperatorSetIdProto[]
        10 domain string
        11 attribute_proto AttributeProto[]
        12 value_info ValueInfoProto[]
        13 overload string
    message NodeProto
        1 input string[]
        2 output string[]
        3 name string
        4 op_type string
        5 attribute AttributeProto[]
        6 doc_string bytes
        7 domain string
        8 overload string
    message AttributeProto
        1 name string
        2 f float
        3 i int64
        4 s bytes
        5 t TensorProto
        6 g GraphProto
        7 floats float[]
        8 ints int64[]
        9 strings bytes[]
        10 tensors TensorProto[]
        11 graphs GraphProto[]
        13 doc_string bytes
        14 tp TypeProto
        15 type_protos TypeProto[]
        20 type AttributeType
        21 ref_attr_name string
        22 sparse_tensor SparseTensorProto
        23 sparse_tensors SparseTensorProto[]
    enum AttributeType
        UNDEFINED=0 FLOAT=1 INT=2 STRING=3 TENSOR=4 GRAPH=5
        FLOATS=6 INTS=7 STRINGS=8 TENSORS=9 GRAPHS=10
        SPARSE_TENSOR=11 SPARSE_TENSORS=12 TYPE_PROTO=13 TYPE_PROTOS=14
    message TensorProto
        1 dims int64[]
        2 data_type int32
        3 segment Segment
        4 float_data float[] lifted
        5 int32_data int32[]
        6 string_data bytes[]
        7 int64_data int64[]
        8 name string
        9 raw_data bytes lifted
        10 double_data double[] lifted
        11 uint64_data uint64[]
        12 doc_string bytes
        13 external_data StringStringEntryProto[]
        14 data_location DataLocation
    enum DataLocation
        DEFAULT=0 EXTERNAL=1
    message Segment
        1 begin int64
        2 end int64
    message SparseTensorProto
        1 values TensorProto
        2 indices TensorProto
        3 dims int64[]
    message ValueInfoProto
        1 name string
        2 type TypeProto
        3 doc_string bytes
    message TypeProto
        1 tensor_type TensorType oneof:value
        4 sequence_type ContainerType oneof:value
        5 map_type MapType oneof:value
        8 sparse_tensor_type TensorType oneof:value
        9 optional_type ContainerType oneof:value
        6 denotation string
    message TensorType
        1 elem_type int32
        2 shape TensorShapeProto
    message ContainerType
        1 elem_type TypeProto
    message MapType
        1 key_type int32
        2 value_type TypeProto
    message TensorShapeProto
        1 dim Dimension[]
    message Dimension
        1 dim_value int64 oneof:value
        2 dim_param string oneof:value
        3 denotation string
    """,
)
