import { button, element } from './cards/dom';
import { questionCard } from './cards/question';
import type { Answer, Question } from './protocol';

/**
 * A question in a centred dialog. It is the browser's own, since JupyterLab's takes Enter for its
 * default button wherever the focus is, and a stray Enter must never approve anything.
 */
export class QuestionDialog {
  readonly node: HTMLDialogElement;

  constructor(
    readonly question: Question,
    origin: string,
    send: (answer: Answer) => void,
    stop?: () => void,
  ) {
    const heading = element('div', 'cl-dialog-heading', element('span', 'cl-muted', `CodeLoop · ${origin}`));
    if (stop) {
      heading.append(
        button('Stop', 'cl-stop', stop),
        button('Later', 'cl-quiet', () => this.node.close()),
      );
    }
    this.node = element(
      'dialog',
      'cl-root cl-dialog jp-ThemedContainer',
      heading,
      questionCard(question, send),
    );
    this.node.ariaLabel = question.title;
    this.node.dataset.lmSuppressShortcuts = 'true';
    document.body.append(this.node);
    this.show();
  }

  /** Also brings the dialog back after Later or Escape, which leave the question open. */
  show(): void {
    this.node.showModal();
    this.node.querySelector<HTMLElement>('.cl-card')?.focus({ preventScroll: true });
  }

  dispose(): void {
    this.node.close();
    this.node.remove();
  }
}

/** For a question that nothing else keeps open: closing the dialog is a no. */
export async function askInDialog(question: Question, origin: string): Promise<Answer> {
  let dialog: QuestionDialog | undefined;
  const answer = await new Promise<Answer>(resolve => {
    dialog = new QuestionDialog(question, origin, resolve);
    dialog.node.addEventListener('close', () => resolve({ approved: false }));
  });
  dialog?.dispose();
  return answer;
}
