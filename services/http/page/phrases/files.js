export default {
  // Errors and notices from reading a file, by the server's code
  "error too_large": ["文件超过 {0} MB，请拆分后再试。", "The file is over {0} MB. Split it."],
  "error packed": ["请先解压，或另存为 CSV。", "Unpack the file first, or save it as CSV."],
  "error encoding": [
    "这不是文本文件，或编码无法确定。请在“编码”中选择一种，或另存为 UTF-8。",
    "This is not text, or its encoding is unclear. Choose one under Encoding, or save the file as UTF-8.",
  ],
  "error web_page": [
    "这是一个网页，不是词典。请下载词典文件本身。",
    "This is a web page, not a dictionary. Download the file itself.",
  ],
  "error format": [
    "这看起来不是词典。如果确实是，请在“格式”中指定。",
    "This does not look like a dictionary. If it is one, choose its Format.",
  ],
  "error field": [
    "无法确定该读哪一列，请填写列名或列号。",
    "It is unclear which column to read. Give its name or number.",
  ],
  "error no_text": ["文件里没有文本。", "The file holds no text."],
  "error file": [
    "无法读取这个文件，它可能已损坏或格式不受支持。",
    "The file cannot be read. It may be damaged, or of another kind.",
  ],
};
