<?xml version="1.0"?>
<net name="case" version="11">
<layers>
	<layer id="0" name="x0" type="Parameter" version="opset1">
		<data shape="4,1,3" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x0"><dim>4</dim><dim>1</dim><dim>3</dim></port>
		</output>
	</layer>
	<layer id="1" name="node/Transpose/Const" type="Const" version="opset1">
		<data element_type="i64" shape="3" offset="0" size="24"/>
		<output>
			<port id="0" precision="I64"><dim>3</dim></port>
		</output>
	</layer>
	<layer id="2" name="node/Transpose" type="Reshape" version="opset1">
		<data special_zero="false"/>
		<input>
			<port id="0" precision="FP32"><dim>4</dim><dim>1</dim><dim>3</dim></port>
			<port id="1" precision="I64"><dim>3</dim></port>
		</input>
		<output>
			<port id="2" precision="FP32"><dim>1</dim><dim>4</dim><dim>3</dim></port>
		</output>
	</layer>
	<layer id="3" name="node/Broadcast" type="Const" version="opset1">
		<data element_type="f32" shape="1,1,4" offset="24" size="16"/>
		<output>
			<port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="4" name="node/Convert" type="Const" version="opset1">
		<data element_type="i32" shape="1" offset="40" size="4"/>
		<output>
			<port id="0" precision="I32"><dim>1</dim></port>
		</output>
	</layer>
	<layer id="5" name="node/Gather" type="Const" version="opset1">
		<data element_type="f32" shape="1,16,3" offset="44" size="192"/>
		<output>
			<port id="0" precision="FP32"><dim>1</dim><dim>16</dim><dim>3</dim></port>
		</output>
	</layer>
	<layer id="6" name="node/Gather_1" type="Const" version="opset1">
		<data element_type="f32" shape="1,16,4" offset="236" size="256"/>
		<output>
			<port id="0" precision="FP32"><dim>1</dim><dim>16</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="7" name="node/Gather_2" type="Const" version="opset1">
		<data element_type="f32" shape="1,16" offset="492" size="64"/>
		<output>
			<port id="0" precision="FP32"><dim>1</dim><dim>16</dim></port>
		</output>
	</layer>
	<layer id="8" name="node/LSTMSequence" type="LSTMSequence" version="opset5">
		<data hidden_size="4" activations="sigmoid,tanh,tanh" activations_alpha="" activations_beta="" clip="0.0" direction="forward"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>4</dim><dim>3</dim></port>
			<port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim></port>
			<port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim></port>
			<port id="3" precision="I32"><dim>1</dim></port>
			<port id="4" precision="FP32"><dim>1</dim><dim>16</dim><dim>3</dim></port>
			<port id="5" precision="FP32"><dim>1</dim><dim>16</dim><dim>4</dim></port>
			<port id="6" precision="FP32"><dim>1</dim><dim>16</dim></port>
		</input>
		<output>
			<port id="7" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim><dim>4</dim></port>
			<port id="8" precision="FP32" names="y1"><dim>1</dim><dim>1</dim><dim>4</dim></port>
			<port id="9" precision="FP32" names="y2"><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="9" name="node/Const" type="Const" version="opset1">
		<data element_type="i64" shape="4" offset="560" size="32"/>
		<output>
			<port id="0" precision="I64"><dim>4</dim></port>
		</output>
	</layer>
	<layer id="10" name="y0" type="Reshape" version="opset1">
		<data special_zero="false"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim><dim>4</dim></port>
			<port id="1" precision="I64"><dim>4</dim></port>
		</input>
		<output>
			<port id="2" precision="FP32" names="y0"><dim>4</dim><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="11" name="y0/sink_port_0" type="Result" version="opset1" output_names="y0">
		<input>
			<port id="0" precision="FP32"><dim>4</dim><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</input>
	</layer>
	<layer id="12" name="y1/sink_port_0" type="Result" version="opset1" output_names="y1">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</input>
	</layer>
	<layer id="13" name="y2/sink_port_0" type="Result" version="opset1" output_names="y2">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>4</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
	<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
	<edge from-layer="2" from-port="2" to-layer="8" to-port="0"/>
	<edge from-layer="3" from-port="0" to-layer="8" to-port="1"/>
	<edge from-layer="3" from-port="0" to-layer="8" to-port="2"/>
	<edge from-layer="4" from-port="0" to-layer="8" to-port="3"/>
	<edge from-layer="5" from-port="0" to-layer="8" to-port="4"/>
	<edge from-layer="6" from-port="0" to-layer="8" to-port="5"/>
	<edge from-layer="7" from-port="0" to-layer="8" to-port="6"/>
	<edge from-layer="8" from-port="7" to-layer="10" to-port="0"/>
	<edge from-layer="9" from-port="0" to-layer="10" to-port="1"/>
	<edge from-layer="10" from-port="2" to-layer="11" to-port="0"/>
	<edge from-layer="8" from-port="8" to-layer="12" to-port="0"/>
	<edge from-layer="8" from-port="9" to-layer="13" to-port="0"/>
</edges>
</net>
