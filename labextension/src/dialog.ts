import { button, element } from './cards/dom';
import { questionCard } from './cards/question';
import type { Answer, Question } from './protocol';

const TYPING_PAUSE_MILLISECONDS = 1200;
const MOVING_KEYS = /^(Tab|Escape|Shift|Alt|Control|Meta|Arrow.*|Page.*|Home|End)$/;

let lastTyped = -Infinity;
document.addEventListener('input', event => event.isTrusted && (lastTyped = performance.now()), true);

/**
 * A question in a centred dialog. It is the browser's own, since JupyterLab's takes Enter for its
 * default button wherever the focus is, and a stray key must never approve anything.
 */
export class QuestionDialog {
  readonly node: HTMLDialogElement;
  private origin: HTMLElement;
  private timer = 0;

  constructor(
    readonly question: Question,
    origin: string,
    send: (answer: Answer) => void,
    stop?: () => void,
  ) {
    this.origin = Object.assign(element('span', 'cl-muted', `CodeLoop · ${origin}`), { tabIndex: -1 });
    const heading = element('div', 'cl-dialog-heading', this.origin);
    if (stop) {
      heading.append(
        button('Later', 'cl-quiet', () => this.node.close()),
        button('Stop', 'cl-stop', stop),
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
    // Whoever types on has not seen the dialog, and gets their editor back.
    this.origin.addEventListener('keydown', event => {
      if (!MOVING_KEYS.test(event.key) && !(event.altKey || event.ctrlKey || event.metaKey)) {
        this.node.close();
      }
    });
    document.body.append(this.node);
  }

  /** Appear unasked: not in mid-word, and with Later as the first stop for the keyboard. */
  offer(): void {
    const wait = lastTyped + TYPING_PAUSE_MILLISECONDS - performance.now();
    if (wait > 0) {
      this.timer = window.setTimeout(() => this.offer(), wait);
    } else {
      this.node.showModal();
      this.origin.focus({ preventScroll: true });
    }
  }

  /** Appear because the user asked. Later and Escape leave the question open. */
  show(): void {
    clearTimeout(this.timer);
    this.node.showModal();
    this.node.querySelector<HTMLElement>('.cl-card')?.focus({ preventScroll: true });
  }

  dispose(): void {
    clearTimeout(this.timer);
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
    dialog.show();
  });
  dialog?.dispose();
  return answer;
}
