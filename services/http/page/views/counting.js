// A question before something drastic, with the server's count, made just now, of all that it would change.
import { request, SLOW } from "../api.js";
import { noteFailure } from "../notices.js";
import { place } from "../place.js";
import { say } from "../words.js";
import { tell } from "../writing.js";
import { confirmFirst } from "./confirming.js";

/** `question` words the reply from `url`. */
export async function countFirst(url, question, label, proceed) {
  const { channel, view } = place;
  tell(() => say("counting"));
  try {
    const counts = await request(url, SLOW);
    // An answer would act on the channel that is open by then.
    if (place.channel === channel && place.view === view) confirmFirst(question(counts), label, proceed);
  } catch (failure) {
    noteFailure("notCounted", failure);
  }
  tell(null);
}
