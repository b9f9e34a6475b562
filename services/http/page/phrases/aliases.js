export default {
  names: ["名称", "Names"],
  example: ["例句", "Example"],
  searchAliases: ["搜索全部别名（/）", "Search all aliases (/)"],
  noAliases: ["这里还没有别名。", "There are no aliases here."],
  addAlias: ["添加别名", "Add an alias"],
  aliasesNotImported: [
    "此文件还列出了同义的名称。这里只导入词语；要把它们设为别名，请运行 shengci alias import。",
    "This file also pairs names. Only its words are imported here; to make them aliases, run shengci alias import.",
  ],
  aliasHelp: [
    "同一事物的两个名称，如 华为 和 Huawei。搜索其中一个，也能找到另一个。",
    "Two names for one thing, such as 华为 and Huawei. A search for either finds both.",
  ],
  oneName: ["名称", "A name"],
  otherName: ["另一个名称", "Another name"],
};
