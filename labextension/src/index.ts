import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { Connection } from './connection';
import { adoptOrphan } from './orphans';
import { Questions } from './questions';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'codeloop-jupyter:plugin',
  description: "CodeLoop's questions and side panel.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate: (app: JupyterFrontEnd, notebooks: INotebookTracker, palette: ICommandPalette | null) => {
    const questions = new Questions();
    notebooks.widgetAdded.connect((_, notebook) => {
      new Connection(notebook.sessionContext).runOpened.connect((_, run) => {
        questions.follow(run, notebook.title.label);
        adoptOrphan(run, notebook);
      });
    });
    const command = 'codeloop:focus-question';
    app.commands.addCommand(command, {
      label: 'Go to the Waiting Question',
      execute: () => questions.focus(),
    });
    palette?.addItem({ command, category: 'CodeLoop' });
  },
};

export default plugin;
