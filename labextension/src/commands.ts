import type { JupyterFrontEnd } from '@jupyterlab/application';
import { InputDialog, type ICommandPalette } from '@jupyterlab/apputils';
import type { Kernels } from './kernels';
import type { ChatTab } from './panel/chat';
import type { Questions } from './questions';

interface Parts {
  kernels: Kernels;
  questions: Questions;
  /** Brings the chat into view. */
  openChat: () => ChatTab;
}

export function addCommands(app: JupyterFrontEnd, palette: ICommandPalette | null, parts: Parts): void {
  const { kernels, questions, openChat } = parts;
  // A button in any notebook's output can call a command, so none runs a task that it is handed.
  const askForTask = async (title: string, prefix: string) => {
    const { value } = await InputDialog.getText({
      title,
      placeholder: 'What should be done?',
      okLabel: 'Run',
    });
    if (value?.trim()) {
      openChat().send(prefix + value);
    }
  };
  const commands = {
    'open-chat': { label: 'Open CodeLoop Chat', execute: () => void openChat() },
    'run-task': { label: 'Run Task…', execute: () => askForTask('Run a task', '') },
    'run-hybrid-task': {
      label: 'Run Hybrid Task…',
      execute: () => askForTask('Run a hybrid task', '/hybrid '),
    },
    stop: {
      label: 'Stop',
      isEnabled: () => kernels.runs.length > 0,
      execute: () => kernels.runs.forEach(run => run.stop()),
    },
    'revert-last-run': { label: 'Revert Last Run', execute: () => openChat().send('/revert last') },
    'focus-question': { label: 'Go to the Waiting Question', execute: () => questions.focus() },
  };
  for (const [name, options] of Object.entries(commands)) {
    app.commands.addCommand(`codeloop:${name}`, options);
    palette?.addItem({ command: `codeloop:${name}`, category: 'CodeLoop' });
  }
  app.commands.addCommand('codeloop:draft', {
    label: "Put Text in CodeLoop's Chat",
    execute: ({ text }) => openChat().draft(String(text ?? '')),
  });
  kernels.changed.connect(() => app.commands.notifyCommandChanged('codeloop:stop'));
}
