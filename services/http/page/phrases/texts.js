export default {
  welcome: ["从你的文本中发现新词", "Find the new words in your text"],
  welcomeHelp: [
    "给它一些商品标题、评论或帖子，它会找出词典里还没有的品牌、商品和人名。",
    "Give it product titles, reviews or posts, and it finds the brands, products and names that dictionaries lack.",
  ],
  orDictionary: ["已经有词典？", "Have a dictionary already?"],
  addTexts: ["添加文本", "Add text"],
  dropTexts: ["拖入文件，或点击选择", "Drop a file here, or choose one"],
  textKinds: [
    "文本、CSV、Excel、JSON 或网页，最大 64 MB。带日期才有趋势。",
    "Text, CSV, Excel, JSON or HTML, up to 64 MB. With dates, you also get trends.",
  ],
  pasteTexts: ["或在此粘贴，每行一条", "Or paste texts here, one to a line"],
  findTerms: ["发现新词", "Find terms"],
  "stage reading": ["读取", "Read"],
  "stage mining": ["挖掘", "Mine"],
  "stage finished": ["完成", "Done"],
  textsRead: ["{0} 条文本", "{0} {0|text|texts}"],
  windowsDone: ["{0} / {1} 个窗口", "{0} of {1} {1|window|windows}"],
  termsFound: ["现有 {0} 个生效，{1} 个候选", "Now {0} active, {1} {1|candidate|candidates}"],
  repeated: ["其中 {0} 条此前已读过，不再重复计数。", "{0} of them had been read before, and count only once."],
  unreadable: [
    "有 {0} 行无法读取，已存为死信，可请运维查看。",
    "{0} {0|row|rows} could not be read. An operator can find {0|it|them} among the dead letters.",
  ],
  miningStalled: [
    "已有两分钟没有进展。文本已保存；请运维确认挖掘进程在运行。",
    "Nothing has moved for two minutes. The text is stored; ask an operator whether the mine role is running.",
  ],
  parked: [
    "有 {0} 个窗口挖掘失败，请运维查看。",
    "{0} {0|window|windows} failed to be mined. Ask an operator to look.",
  ],
  nothingFound: [
    "没有发现新词。一个词至少要出现在三条措辞不同的文本中，请再多给一些。",
    "No new term was found. A term needs three differently worded texts, so give it more.",
  ],
  seeTerms: ["查看词语", "See the terms"],
  tagTitle: ["试标注", "Tag a text"],
  tagHint: ["粘贴一段文字，查看识别出的实体", "Paste a text to see its entities"],
};
