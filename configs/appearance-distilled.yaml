# The recipe of the shipped weights. Without the teacher, it is the default, and the control.
run: runs/appearance-distilled
teacher: runs/appearance-teacher/best.safetensors
