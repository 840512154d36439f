<?xml version="1.0"?>
<net name="case" version="11">
<layers>
	<layer id="0" name="x0" type="Parameter" version="opset1">
		<data shape="1,2,3,4" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x0"><dim>1</dim><dim>2</dim><dim>3</dim><dim>4</dim></port>
		</output>
	</layer>
	<layer id="1" name="x1" type="Parameter" version="opset1">
		<data shape="1,1,30,48" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x1"><dim>1</dim><dim>1</dim><dim>30</dim><dim>48</dim></port>
		</output>
	</layer>
	<layer id="2" name="y0" type="Const" version="opset1">
		<data element_type="f32" shape="1,2,96" offset="0" size="768"/>
		<output>
			<port id="0" precision="FP32" names="y0"><dim>1</dim><dim>2</dim><dim>96</dim></port>
		</output>
	</layer>
	<layer id="3" name="y0/sink_port_0" type="Result" version="opset1" output_names="y0">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>2</dim><dim>96</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="2" from-port="0" to-layer="3" to-port="0"/>
</edges>
</net>
