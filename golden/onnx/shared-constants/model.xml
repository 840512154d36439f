<?xml version="1.0"?>
<net name="g" version="11">
<layers>
	<layer id="0" name="x" type="Parameter" version="opset1">
		<data shape="1,2,3,4" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="1" name="a" type="Const" version="opset1">
		<data element_type="f32" shape="4" offset="0" size="16"/>
		<output>
			<port id="0" precision="FP32" names="b"><dim>4</dim></port>
		</output>
	</layer>
	<layer id="2" name="m_node" type="Multiply" version="opset1">
		<data auto_broadcast="numpy"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
			<port id="1" precision="FP32"><dim>4</dim></port>
		</input>
		<output>
			<port id="2" precision="FP32" names="m"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="3" name="y" type="Maximum" version="opset1">
		<data auto_broadcast="numpy"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
			<port id="1" precision="FP32"><dim>4</dim></port>
		</input>
		<output>
			<port id="2" precision="FP32" names="y"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="4" name="y/sink_port_0" type="Result" version="opset1" output_names="y">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
	<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
	<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
	<edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
	<edge from-layer="3" from-port="2" to-layer="4" to-port="0"/>
</edges>
</net>
