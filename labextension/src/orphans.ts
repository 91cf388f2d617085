import { isCodeCellModel, type ICodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { RunView } from './cards/run-view';
import type { Run } from './run';

const WIDGET = 'CodeLoop is running';
const CUT_SHORT = {
  'text/plain': 'The kernel stopped during this run. `%codeloop journal` lists what it changed.',
};

function transcriptOf(run: Run) {
  return { output_type: 'display_data', data: run.transcript ?? CUT_SHORT, metadata: {} };
}

/** A restart drops the message that would replace the widget, which then could never load again. */
function retireWidget(run: Run, { outputs }: ICodeCellModel): void {
  const index = outputs.toJSON().findIndex(output => JSON.stringify(output).includes(WIDGET));
  if (index >= 0) {
    outputs.set(index, transcriptOf(run));
  }
}

/**
 * A page loaded in mid-run gets none of the cell's output, because it did not send the request.
 * This shows the run under its cell all the same, and leaves the transcript there to be saved.
 */
export function adoptOrphan(run: Run, notebook: NotebookPanel, showQuestion: () => void): void {
  const cell = notebook.content.widgets.find(widget => widget.model.id === run.state?.cell);
  if (!cell || !isCodeCellModel(cell.model)) {
    return;
  }
  const { model } = cell;
  const whenClosed = (act: () => void) => run.subscribe(() => run.closed && !model.isDisposed && act());
  if (run.state?.client === run.link.kernel.clientId) {
    whenClosed(() => retireWidget(run, model));
    return;
  }
  const isOfEarlierRun = (output: object) =>
    [WIDGET, 'cl-saved'].some(mark => JSON.stringify(output).includes(mark));
  model.outputs.fromJSON(model.outputs.toJSON().filter(output => !isOfEarlierRun(output)));
  const view = new RunView(run, showQuestion);
  view.node.classList.add('cl-orphan');
  void cell.ready.then(() => run.closed || cell.node.append(view.node));
  whenClosed(() => {
    view.node.remove();
    model.outputs.add(transcriptOf(run));
  });
}
