<?xml version="1.0"?>
<net name="g" version="11">
<layers>
	<layer id="0" name="x" type="Parameter" version="opset1">
		<data shape="1,32,96,96" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x"><dim>1</dim><dim>32</dim><dim>96</dim><dim>96</dim></port>
		</output>
	</layer>
	<layer id="1" name="w" type="Const" version="opset1">
		<data element_type="f32" shape="32,32,3,3" offset="0" size="36864"/>
		<output>
			<port id="0" precision="FP32" names="w"><dim>32</dim><dim>32</dim><dim>3</dim><dim>3</dim></port>
		</output>
	</layer>
	<layer id="2" name="y" type="Convolution" version="opset1">
		<data strides="1,1" pads_begin="1,1" pads_end="1,1" auto_pad="explicit" dilations="1,1"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>32</dim><dim>96</dim><dim>96</dim></port>
			<port id="1" precision="FP32"><dim>32</dim><dim>32</dim><dim>3</dim><dim>3</dim></port>
		</input>
		<output>
			<port id="2" precision="FP32" names="y"><dim>1</dim><dim>32</dim><dim>96</dim><dim>96</dim></port>
		</output>
	</layer>
	<layer id="3" name="y/sink_port_0" type="Result" version="opset1" output_names="y">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>32</dim><dim>96</dim><dim>96</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
	<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
	<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
</edges>
</net>
