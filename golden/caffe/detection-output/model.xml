<?xml version="1.0"?>
<net name="case" version="11">
<layers>
	<layer id="0" name="x0" type="Parameter" version="opset1">
		<data shape="1,20" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x0"><dim>1</dim><dim>20</dim></port>
		</output>
	</layer>
	<layer id="1" name="x1" type="Parameter" version="opset1">
		<data shape="1,15" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x1"><dim>1</dim><dim>15</dim></port>
		</output>
	</layer>
	<layer id="2" name="x2" type="Parameter" version="opset1">
		<data shape="1,2,20" element_type="f32"/>
		<output>
			<port id="0" precision="FP32" names="x2"><dim>1</dim><dim>2</dim><dim>20</dim></port>
		</output>
	</layer>
	<layer id="3" name="y0" type="DetectionOutput" version="opset1">
		<data num_classes="3" background_label_id="0" top_k="10" variance_encoded_in_target="false" keep_top_k="6" code_type="caffe.PriorBoxParameter.CORNER" share_location="true" nms_threshold="0.45" confidence_threshold="0.05" clip_after_nms="false" clip_before_nms="false" decrease_label_id="false" normalized="true" input_height="1" input_width="1" objectness_score="0.0"/>
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>20</dim></port>
			<port id="1" precision="FP32"><dim>1</dim><dim>15</dim></port>
			<port id="2" precision="FP32"><dim>1</dim><dim>2</dim><dim>20</dim></port>
		</input>
		<output>
			<port id="3" precision="FP32" names="y0"><dim>1</dim><dim>1</dim><dim>6</dim><dim>7</dim></port>
		</output>
	</layer>
	<layer id="4" name="y0/sink_port_0" type="Result" version="opset1" output_names="y0">
		<input>
			<port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>6</dim><dim>7</dim></port>
		</input>
	</layer>
</layers>
<edges>
	<edge from-layer="0" from-port="0" to-layer="3" to-port="0"/>
	<edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
	<edge from-layer="2" from-port="0" to-layer="3" to-port="2"/>
	<edge from-layer="3" from-port="3" to-layer="4" to-port="0"/>
</edges>
</net>
