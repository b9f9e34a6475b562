export default {
  saving: ["正在保存…", "Saving…"],
  done: ["{0}：{1}", "{0}: {1}"],
  nothingChanged: ["没有任何改动", "Nothing changed"],
  skipped: ["；跳过：{0}", "; skipped: {0}"],
  notUndone: ["；此后另有改动，未撤销：{0}", "; changed since, and left alone: {0}"],
  undo: ["撤销", "Undo"],
  nothingToUndo: ["没有可撤销的操作", "There is nothing to undo"],
  lastChangedNothing: [
    "上一步没有改动任何内容。再撤销一次，可撤销更早的操作。",
    "Your last action changed nothing. Undo again to take back the one before.",
  ],
  doubleClick: ["双击不会作任何改动，请单击。", "A double click changes nothing. Click once."],
  notSaved: ["未保存", "Not saved"],
  notConfirmed: ["未收到保存确认", "The save was not confirmed"],
  mayBeSaved: [
    "这次操作可能已生效，也可能没有；重试不会重复生效。",
    "It may or may not have taken effect, and trying again is safe.",
  ],
  dropped: ["排在它之后的 {0} 个操作未发送。", "{0} later {0|action was|actions were} not sent."],
  conflict: [
    "有 {0} 项已被他人处理，你的操作未对其生效",
    "Someone else has decided {0|this|these} meanwhile, and their decision stands",
  ],
  decidedBy: ["{0} {1}", "{1} by {0}"],
  keepTheirs: ["保留对方的决定", "Keep theirs"],
  overrule: ["仍按我的决定", "Overrule"],
};
