# The recipe of appearance.safetensors. Without the teacher, it is the default, and the control.
run: runs/appearance-distilled
teacher: runs/appearance-teacher/best.safetensors
