<?xml version="1.0"?>
<net name="case" version="11">
<layers>
	<layer id="0" name="x0" type="Parameter" version="opset1">
		<data shape="1,3,2,4" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x0"><dim>1</dim><dim>3</dim><dim>2</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="1" name="y0" type="Clamp" version="opset1">
		<data min="-1.0" max="2.5"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>3</dim><dim>2</dim><dim>4</dim></port>
		</input>
		<output>
			<port id="1" precision="FP32" names="y0"><dim>1</dim><dim>3</dim><dim>2</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="2" name="y0/sink_port_0" type="Result" version="opset1" output_names="y0">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>3</dim><dim>2</dim><dim>4</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
	<edge from-layer="1" from-port="1" to-layer="2" to-port="0"/>
</edges>
</net>
