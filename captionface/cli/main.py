"""The `captionface` command. Each subcommand imports what it needs, so that `--help` is quick."""

from captionface.cli import analyze, deblur, detect, evaluate, export, gallery, people, recognise, training, viewing
from captionface.cli import common as shared

app = shared.new_app("Recognise faces with the help of text.")
app.command()(recognise.verify)
app.command()(recognise.embed)
app.command()(detect.detect)
app.command()(analyze.analyze)
app.command()(deblur.deblur)
app.command()(viewing.explain)
app.add_typer(gallery.app, name="index")
app.command()(gallery.search)
app.add_typer(people.app, name="people")
app.command()(people.identify)
app.add_typer(evaluate.app, name="evaluate")
app.command()(training.train)
app.command()(training.runs)
app.command()(export.export)
app.command()(viewing.ui)
