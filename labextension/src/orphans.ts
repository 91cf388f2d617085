import { isCodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { RunView } from './cards/run-view';
import type { Run } from './run';

/**
 * A page loaded in mid-run gets none of the cell's output, because it did not send the request.
 * This shows the run under its cell all the same, and leaves the transcript there to be saved.
 */
export function adoptOrphan(run: Run, notebook: NotebookPanel, showQuestion: () => void): void {
  const cell = notebook.content.widgets.find(widget => widget.model.id === run.state?.cell);
  if (!cell || !isCodeCellModel(cell.model) || run.state?.client === run.link.kernel.clientId) {
    return;
  }
  const outputs = cell.model.outputs;
  const others = outputs.toJSON().filter(output => !JSON.stringify(output).includes('CodeLoop is running'));
  outputs.fromJSON(others);
  const view = new RunView(run, showQuestion);
  view.node.classList.add('cl-orphan');
  void cell.ready.then(() => run.closed || cell.node.append(view.node));
  run.subscribe(() => {
    if (run.closed) {
      view.node.remove();
      if (run.transcript && !outputs.isDisposed) {
        outputs.add({ output_type: 'display_data', data: run.transcript, metadata: {} });
      }
    }
  });
}
