run: runs/gptface
