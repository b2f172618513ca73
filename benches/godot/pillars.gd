# A field of pillars that cast shadows, with glow. Prints the frames a second.
extends SceneTree

const ROWS: int = 18
const WARM_UP: int = 10
const FRAMES: int = 50

var field: Spatial = Spatial.new()
var frame: int = 0
var start: int = 0


func _initialize() -> void:
	var camera: Camera = Camera.new()
	camera.transform = Transform(Basis(Vector3.LEFT, 0.5), Vector3(0, 10, 20))
	camera.environment = Environment.new()
	camera.environment.glow_enabled = true
	var sun: DirectionalLight = DirectionalLight.new()
	sun.rotation = Vector3(-0.8, 0.6, 0)
	sun.shadow_enabled = true
	var cube: CubeMesh = CubeMesh.new()
	for place in ROWS * ROWS:
		var pillar: MeshInstance = MeshInstance.new()
		pillar.mesh = cube
		pillar.scale = Vector3(0.4, 0.3 + 0.2 * (place % 7), 0.4)
		pillar.translation = 1.5 * Vector3(place % ROWS - ROWS / 2, 0, place / ROWS - ROWS / 2)
		field.add_child(pillar)
	for node in [camera, sun, field]:
		root.add_child(node)


func _idle(_seconds: float) -> bool:
	frame += 1
	field.rotate_y(0.01)
	if frame == WARM_UP:
		start = OS.get_ticks_usec()
	if frame == FRAMES:
		print("fps ", 1e6 * (FRAMES - WARM_UP) / (OS.get_ticks_usec() - start))
		quit()
	return false
