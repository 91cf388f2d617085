@IsTest
private class EquipmentControllerTest {
    @IsTest
    static void searches() {
        EquipmentController.search('Drill');
    }
}
